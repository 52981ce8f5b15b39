/* The tables of options and commands. */
#include "commands.h"

#define OPTION_ROW(id, spelling, value, help) {spelling, value, help},
const Option OPTION_TABLE[OPTION_COUNT] = {OPTIONS(OPTION_ROW)};

/* clang-format off */
const Command COMMANDS[] = {
    {.name = "sql", .operands = "\"STATEMENT; STATEMENT; ...\"", .most_operands = 1, .run = run_sql,
     .options = RESULT_OPTIONS | WITH(TIMING) | WITH(SCRIPT) | WITH(OUTPUT) | WITH(PARAMETER),
     .summary = "Run Spark SQL",
     .details = "Each statement that has a result prints it. The first that fails ends the run.\n",
     .examples = "silt sql \"CREATE TABLE people AS SELECT * FROM read_files('people.csv')\"\n"
                 "silt sql 'SELECT * FROM delta.`/data/events` VERSION AS OF 3' -o events.parquet\n"
                 "silt sql -f report.sql --param day:DATE=2026-01-31\n"},
    {.name = "shell", .operands = "", .run = run_shell, .options = RESULT_OPTIONS | WITH(TIMING),
     .summary = "Type SQL at a prompt, as silt alone does",
     .details = "A semicolon ends a statement. Tab completes tables, columns and keywords, Ctrl-C\n"
                "cancels, and .help tells the rest.\n",
     .examples = "silt --warehouse ~/lake\n"},
    {.name = "load", .operands = "FILE TABLE", .least_operands = 2, .most_operands = 2, .run = run_load,
     .options = RESULT_OPTIONS | READER_OPTIONS | WITH(MODE) | WITH(PARTITION_BY) | WITH(MERGE_SCHEMA),
     .summary = "Create a table from a file, or append the file to it",
     .details = "FILE is CSV, JSON, Parquet, XML or .xlsx; or a folder, a pattern, or - for\n"
                "standard input. Its separator, header and types are worked out. If the table\n"
                "exists, columns are matched by name and read by the table's types. The mode\n"
                "overwrite replaces its rows, and replace also its columns.\n",
     .examples = "silt load orders.csv orders\n"
                 "silt load 'logs/*.jsonl.gz' ./lake/logs --partition-by day\n"
                 "silt load budget.xlsx budget --sheet 2026 --mode overwrite\n"},
    {.name = "upsert", .operands = "FILE TABLE --key COLUMNS", .least_operands = 2, .most_operands = 2,
     .run = run_upsert,
     .options = RESULT_OPTIONS | READER_OPTIONS | WITH(KEY) | WITH(DRY_RUN) | WITH(PARTITION_BY) |
                WITH(MERGE_SCHEMA),
     .summary = "Update the rows that have a file's keys, and insert the others",
     .details = "Columns that the file lacks keep their values. A key that is empty or repeated\n"
                "in the file is an error. A missing table is created.\n",
     .examples = "silt upsert changes.csv orders --key id\n"
                 "silt upsert stock.xlsx stock --key shop,article --dry-run\n"},
    {.name = "stream", .operands = "SOURCE TABLE", .least_operands = 2, .most_operands = 2,
     .run = run_stream,
     .options = SESSION_OPTIONS | READER_OPTIONS | WITH(KEY) | WITH(ONCE) | WITH(INTERVAL) |
                WITH(CHECKPOINT) | WITH(OPTIONS_FILE) | WITH(PARTITION_BY) | WITH(MERGE_SCHEMA),
     .summary = "Follow a folder, a Kafka topic or a table, exactly once",
     .details = "What arrives is appended, or with --key upserted, until Ctrl-C. The next run\n"
                "goes on from there. A topic's values are JSON objects. With --key, a table's\n"
                "change feed is followed if it has one. A missing table is created.\n",
     .examples = "silt stream ./arriving events\n"
                 "silt stream kafka://broker:9092/orders orders --key id\n"
                 "silt stream orders ./copy --key id --once\n"},
    {.name = "show", .operands = "TABLE", .least_operands = 1, .most_operands = 1, .run = run_show,
     .options = RESULT_OPTIONS | READER_OPTIONS | WITH(LIMIT) | WITH(COLUMNS) | WITH(AS_OF),
     .summary = "Print the rows of a table, or of a file",
     .examples = "silt show orders --limit 5\n"
                 "silt show orders --as-of 3 --columns id,total\n"},
    {.name = "schema", .operands = "TABLE", .least_operands = 1, .most_operands = 1, .run = run_schema,
     .options = RESULT_OPTIONS | READER_OPTIONS,
     .summary = "Print the columns of a table, or those that a file would give",
     .examples = "silt schema orders\n"
                 "silt schema orders.csv\n"},
    {.name = "history", .operands = "TABLE", .least_operands = 1, .most_operands = 1, .run = run_history,
     .options = RESULT_OPTIONS | WITH(LIMIT),
     .summary = "Print a table's versions, newest first",
     .details = "As csv or jsonl it has every column of DESCRIBE HISTORY.\n",
     .examples = "silt history orders\n"},
    {.name = "diff", .operands = "TABLE V1 V2", .least_operands = 3, .most_operands = 3, .run = run_diff,
     .options = RESULT_OPTIONS | WITH(KEY),
     .summary = "Print the rows that differ between two versions",
     .details = "A changed row is a delete and an insert; with --key, it is an update_preimage\n"
                "and an update_postimage. The table needs no change data feed.\n",
     .examples = "silt diff orders 0 1 --key id\n"},
    {.name = "export", .operands = "TABLE FILE", .least_operands = 2, .most_operands = 2, .run = run_export,
     .options = SESSION_OPTIONS | WRITER_OPTIONS | WITH(AS_OF) | WITH(COLUMNS),
     .summary = "Write a table to a file",
     .details = "FILE ends in .csv, .tsv, .json, .jsonl, .xml or .parquet, and text may add .gz or\n"
                ".zst; - is standard output. An older file stays until the new one is whole.\n",
     .examples = "silt export orders orders.parquet\n"
                 "silt export orders orders.csv --sep ';' --as-of 2026-01-31\n"},
    {.name = "inspect", .operands = "TABLE", .least_operands = 1, .most_operands = 1, .run = run_inspect,
     .options = SESSION_OPTIONS,
     .summary = "Report on a table's files and log, and what to run about them",
     .examples = "silt inspect orders\n"},
    {.name = "optimize", .operands = "TABLE", .least_operands = 1, .most_operands = 1, .run = run_optimize,
     .options = RESULT_OPTIONS | WITH(ZORDER_BY) | WITH(PURGE),
     .summary = "Merge a table's small files",
     .examples = "silt optimize orders --zorder-by customer,day\n"},
    {.name = "vacuum", .operands = "TABLE", .least_operands = 1, .most_operands = 1, .run = run_vacuum,
     .options = RESULT_OPTIONS | WITH(DRY_RUN) | WITH(RETAIN) | WITH(FORCE),
     .summary = "Delete the files that only versions past the retention period need",
     .examples = "silt vacuum orders --dry-run\n"},
    {.name = "restore", .operands = "TABLE WHEN", .least_operands = 2, .most_operands = 2, .run = run_restore,
     .options = RESULT_OPTIONS,
     .summary = "Bring back an earlier version, as a new one",
     .details = "WHEN is the version's number, or a time.\n",
     .examples = "silt restore orders 0\n"
                 "silt restore orders '2026-01-31 18:00'\n"},
    {.name = "run", .operands = "SCRIPT.py [ARGS...]", .least_operands = 1, .most_operands = SIZE_MAX,
     .run = run_job, .passes_on = true, .options = WITH(WAREHOUSE),
     .summary = "Run a PySpark script, unedited and without a JVM",
     .details = "Needs the Python package: pip install \".[spark]\". It uses the Python that\n"
                "Silt was installed into, or else the python3 on PATH.\n",
     .examples = "silt run job.py --day 2026-01-31\n"},
    {.name = "serve", .operands = "", .run = run_serve,
     .options = SESSION_OPTIONS | WITH(HOST) | WITH(PORT) | WITH(TOKEN_FILE) | WITH(TLS_CERT) |
                WITH(TLS_KEY) | WITH(MAX_SESSIONS) | WITH(IDLE_TIMEOUT),
     .summary = "Serve Spark Connect clients in Scala, Java, Python and other languages",
     .details = "Prints the string to connect with. Every call needs the token: that of\n"
                "--token-file, else $SPARK_CONNECT_AUTHENTICATE_TOKEN, else a new one, which is\n"
                "printed. Whoever has it can do all that your user can. The sessions share the\n"
                "memory limit. Needs the Python package, as silt run does.\n",
     .examples = "silt serve --warehouse ~/lake\n"
                 "silt serve --host 0.0.0.0 --tls-cert c.pem --tls-key k.pem --token-file token\n"},
    {.name = "completions", .operands = "bash|zsh|fish", .least_operands = 1, .most_operands = 1,
     .run = run_completions,
     .summary = "Print the script that completes commands and options in your shell",
     .examples = "source <(silt completions bash)\n"
                 "silt completions fish > ~/.config/fish/completions/silt.fish\n"},
    {.name = "manual", .operands = "", .run = run_manual,
     .summary = "Print the man page",
     .examples = "silt manual | man -l -\n"},
    {0},
};
/* clang-format on */
