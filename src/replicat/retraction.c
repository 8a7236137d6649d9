#include "replicat/retraction.h"

#include "replicat/ranges.h"
#include "replicat/recall.h"

static bool check_all_rows_are_loaded(Routes *routes, Route *route, Error *error)
{
    OtherSource other;
    if (!recall_load(routes, route->keeper, error) ||
        !recall_other_source(routes, route, &other, error))
        return false;
    TargetLoad load = route->keeper->memory.load;
    return (!other.exists && (load == TARGET_LOAD_CREATED || load == TARGET_LOAD_WAS_EMPTY)) ||
           fail(error, RETRACTION_IN_DOUBT, route->destination.key);
}

bool retraction_judge(Routes *routes, Route *route, const Circumstances *circumstances,
                      const Change *retraction, LoadedRow *row, Error *error)
{
    const Change loaded = {CHANGE_INSERT, retraction->table, .after = retraction->before};
    bool inserts = rule_converts(route->destination.rule, CHANGE_INSERT) == CHANGE_INSERT ||
                   route->folded.inserts_missing;
    ChangePart part = PART_NONE;
    Verdict verdict = VERDICT_NO;
    if ((inserts && !ranges_judge(routes, route, &loaded, &part, error)) ||
        (part != PART_NONE && !projection_judge_rest(route->binding.projection, circumstances,
                                                     &loaded, &verdict, error)))
        return false;
    *row = verdict == VERDICT_NO    ? ROW_WAS_LEFT_OUT
           : verdict == VERDICT_YES ? ROW_WAS_INSERTED
                                    : ROW_MAY_BE_THERE;
    return *row != ROW_MAY_BE_THERE || check_all_rows_are_loaded(routes, route, error);
}
