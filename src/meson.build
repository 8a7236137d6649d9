# The layers, from the bottom up. Each may use only those before it.
sources = files(
  'base/arena.c',
  'base/buffer.c',
  'base/clock.c',
  'base/crash_point.c',
  'base/delta.c',
  'base/environment.c',
  'base/error.c',
  'base/file.c',
  'base/findings.c',
  'base/floats.c',
  'base/json.c',
  'base/json_transfer.c',
  'base/log.c',
  'base/log_reader.c',
  'base/map.c',
  'base/memory.c',
  'base/message.c',
  'base/stop.c',
  'base/text.c',
  'base/trace.c',
  'base/url.c',
  'model/cascade.c',
  'model/change.c',
  'model/expression.c',
  'model/expression_rule.c',
  'model/expression_scanner.c',
  'model/expression_write.c',
  'model/odd_values.c',
  'model/table_change.c',
  'model/table_def.c',
  'model/table_def_json.c',
  'model/table_diff.c',
  'model/text_match.c',
  'model/type.c',
  'trail/file_store.c',
  'trail/frame.c',
  'trail/lineage.c',
  'trail/reader.c',
  'trail/record.c',
  'trail/record_trace.c',
  'trail/scanner.c',
  'trail/side_file.c',
  'trail/store.c',
  'trail/trail.c',
  'trail/writer.c',
  'syntax/expander.c',
  'syntax/lexer.c',
  'syntax/pattern.c',
  'syntax/phrase.c',
  'params/login.c',
  'params/network.c',
  'params/params.c',
  'params/parse_group.c',
  'params/parse_manager.c',
  'params/parse_network.c',
  'params/parse_rules.c',
  'params/parse_schema.c',
  'params/parse_values.c',
  'params/parser.c',
  'params/reference.c',
  'params/rules.c',
  'params/schema_rules.c',
  'params/type_name.c',
  'drivers/event_dialect.c',
  'drivers/arithmetic.c',
  'drivers/fitting.c',
  'drivers/inventory.c',
  'drivers/portable.c',
  'drivers/registry.c',
  'drivers/source.c',
  'drivers/target.c',
  'drivers/target_memory.c',
  'mapping/binding.c',
  'mapping/pairing.c',
  'mapping/placement.c',
  'mapping/projection.c',
  'mapping/range.c',
  'mapping/replacement.c',
  'mapping/shape.c',
  'mapping/type_map.c',
  'deployment/activity.c',
  'deployment/bookmark.c',
  'deployment/connection.c',
  'deployment/consumers.c',
  'deployment/copies.c',
  'deployment/credentials.c',
  'deployment/directory.c',
  'deployment/discards.c',
  'deployment/entry.c',
  'deployment/group.c',
  'deployment/heartbeats.c',
  'deployment/loads.c',
  'deployment/meeting.c',
  'deployment/process.c',
  'deployment/reports.c',
  'deployment/room.c',
  'deployment/runner.c',
  'deployment/stats.c',
  'deployment/status.c',
  'deployment/supervisor.c',
  'deployment/tracing.c',
  'extract/anchor.c',
  'extract/catalog.c',
  'extract/checkpoint.c',
  'extract/context.c',
  'extract/control.c',
  'extract/copy.c',
  'extract/definitions.c',
  'extract/emit.c',
  'extract/extract.c',
  'extract/families.c',
  'extract/history.c',
  'extract/load.c',
  'extract/loader.c',
  'extract/outlets.c',
  'extract/positions.c',
  'extract/positions_text.c',
  'extract/pulse.c',
  'extract/rebuild.c',
  'extract/reconcile.c',
  'extract/release.c',
  'extract/resync.c',
  'extract/spool.c',
  'extract/start.c',
  'extract/state.c',
  'extract/succession.c',
  'extract/terms.c',
)
dependencies = [dependency('jansson'), dependency('libxxhash'), dependency('threads'),
                dependency('libsodium')]
driver_flags = []
subdir('formula')
subdir('replicat')
subdir('http')
subdir('path')
subdir('verify')
subdir('cutover')
subdir('admin')
subdir('console')
subdir('manager')

libpq = dependency('libpq', required: get_option('postgres'))
if libpq.found()
  dependencies += libpq
  driver_flags += '-DWITH_POSTGRES'
  sources += files(
    'drivers/postgres/binary_copy.c',
    'drivers/postgres/catalog.c',
    'drivers/postgres/connection.c',
    'drivers/postgres/describe.c',
    'drivers/postgres/events.c',
    'drivers/postgres/inventory.c',
    'drivers/postgres/log_reader.c',
    'drivers/postgres/logging.c',
    'drivers/postgres/news.c',
    'drivers/postgres/notes.c',
    'drivers/postgres/own_schema.c',
    'drivers/postgres/pgoutput.c',
    'drivers/postgres/pipeline.c',
    'drivers/postgres/pipeline_trace.c',
    'drivers/postgres/preflight.c',
    'drivers/postgres/publication.c',
    'drivers/postgres/slot.c',
    'drivers/postgres/snapshot.c',
    'drivers/postgres/source.c',
    'drivers/postgres/sql.c',
    'drivers/postgres/survey.c',
    'drivers/postgres/takeover.c',
    'drivers/postgres/target.c',
    'drivers/postgres/target_alter.c',
    'drivers/postgres/target_apply.c',
    'drivers/postgres/target_bind.c',
    'drivers/postgres/target_copy.c',
    'drivers/postgres/target_counters.c',
    'drivers/postgres/target_ddl.c',
    'drivers/postgres/target_fitting.c',
    'drivers/postgres/target_own.c',
    'drivers/postgres/target_select.c',
    'drivers/postgres/target_types.c',
    'drivers/postgres/target_values.c',
    'drivers/postgres/tracking.c',
    'drivers/postgres/types.c',
    'drivers/postgres/watch.c',
    'drivers/postgres/watch_functions.c',
  )
endif

sqlite3 = dependency('sqlite3', required: get_option('sqlite'))
if sqlite3.found()
  dependencies += sqlite3
  driver_flags += '-DWITH_SQLITE'
  sources += files(
    'drivers/sqlite/alter.c',
    'drivers/sqlite/catalog.c',
    'drivers/sqlite/database.c',
    'drivers/sqlite/ddl.c',
    'drivers/sqlite/fitting.c',
    'drivers/sqlite/own.c',
    'drivers/sqlite/rebuild.c',
    'drivers/sqlite/rows.c',
    'drivers/sqlite/target.c',
    'drivers/sqlite/type_table.c',
    'drivers/sqlite/types.c',
    'drivers/sqlite/values.c',
  )
endif

libmariadb = dependency('libmariadb', required: get_option('mysql'), include_type: 'system')
if libmariadb.found()
  dependencies += [libmariadb, dependency('libzstd'), dependency('zlib')]
  driver_flags += '-DWITH_MYSQL'
  subdir('drivers/mysql')
endif

odpic = compiler.find_library('odpic', has_headers: ['dpi.h'], required: get_option('oracle'))
if odpic.found()
  dependencies += odpic
  driver_flags += '-DWITH_ORACLE'
  subdir('drivers/oracle')
endif

rdkafka = dependency('rdkafka', version: '>= 2.0', required: get_option('kafka'))
if rdkafka.found()
  dependencies += rdkafka
  driver_flags += '-DWITH_KAFKA'
  subdir('drivers/kafka')
endif

core = declare_dependency(
  link_with: static_library('core', sources, c_args: driver_flags, dependencies: dependencies),
  include_directories: include_directories('.'),
  dependencies: dependencies)

subdir('cli')
