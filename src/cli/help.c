#include "cli/help.h"

#include <stdio.h>
#include <stdlib.h>

#include "admin/admin.h"
#include "base/text.h"
#include "cli/commands.h"
#include "drivers/registry.h"
#include "params/params.h"

static void describe_all(Buffer *out)
{
    size_t count = 0;
    const Command *commands = command_list(&count);
    buffer_add_text(out, "Tailrace copies a live database into another and keeps it current.\n\n");
    for (size_t i = 0; i < count; i++)
        buffer_format(out, "  tailrace %-7s %-19s %s\n", commands[i].name, commands[i].arguments,
                      commands[i].summary);
    buffer_add_text(
        out,
        "\nSOURCE and TARGET are URLs. Exit status: 0 done, 1 failed, 2 wrong usage, 3 different.\n");
}

static void describe_command(const Command *command, Buffer *out)
{
    buffer_format(out, "tailrace %s %s\n  %s\n\n", command->name, command->arguments,
                  command->summary);
    options_describe(command->options, out);
}

static int compare_messages(const void *a, const void *b)
{
    return message_get(*(const MessageId *)a)->number - message_get(*(const MessageId *)b)->number;
}

static void describe_messages(Buffer *out)
{
    MessageId ids[MESSAGE_COUNT];
    for (int id = 0; id < MESSAGE_COUNT; id++)
        ids[id] = (MessageId)id;
    qsort(ids, MESSAGE_COUNT, sizeof(MessageId), compare_messages);
    buffer_add_text(out, "| code | severity | text | hint |\n|---|---|---|---|\n");
    for (int i = 0; i < MESSAGE_COUNT; i++) {
        const Message *message = message_get(ids[i]);
        buffer_format(out, "| TR-%05d | %s | ", message->number, message_severity(message->kind));
        for (const char *at = message->format; *at != '\0'; at++) {
            if (*at == '%' && *++at != '%') {
                at += strcspn(at, "sduf");
                buffer_add_text(out, "…");
            } else {
                buffer_add_char(out, *at);
            }
        }
        buffer_format(out, " | %s |\n", message->hint);
    }
}

int help_print(const char *topic)
{
    Buffer text = {0};
    if (command_find(topic) != NULL)
        describe_command(command_find(topic), &text);
    else if (text_equal(topic, "parameters"))
        params_write_reference(&text);
    else if (text_equal(topic, "messages"))
        describe_messages(&text);
    else if (text_equal(topic, "admin-commands"))
        admin_write_reference(&text);
    else if (text_equal(topic, "types"))
        registry_write_types(&text);
    else if (text_equal(topic, "functions"))
        formula_write_reference(&text);
    else if (topic == NULL ||
             (!params_write_help(topic, &text) && !formula_write_help(topic, &text)))
        describe_all(&text);
    fputs(buffer_text(&text), stdout);
    buffer_free(&text);
    return EXIT_SUCCESS;
}

int command_help(const Options *options)
{
    return help_print(options->argument_count > 0 ? options->arguments[0] : NULL);
}
