#include "statements.h"

#define ROWS(range)                                                                                \
    "SELECT id, id % 2 AS p, 'v' || id AS v, named_struct('n', array(id, NULL)) AS s FROM "        \
    "range(" range ")"
#define TABLE(clauses)                                                                             \
    "CREATE TABLE t " clauses " AS " ROWS("6") "; INSERT INTO t " ROWS("6, 9") ";"
#define PLAIN TABLE("PARTITIONED BY (p)")
#define WITH(properties) TABLE("TBLPROPERTIES (" properties ")")
#define FEATURES                                                                                   \
    WITH("delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true, "                 \
         "delta.enableRowTracking = true, delta.columnMapping.mode = 'name'")
#define UPSERT                                                                                     \
    "MERGE INTO t USING (" ROWS("5, 12") ") u ON t.id = u.id WHEN MATCHED AND u.id = 5 THEN "      \
                                         "DELETE WHEN MATCHED THEN UPDATE SET v = 'new' WHEN NOT " \
                                         "MATCHED THEN INSERT *"
#define FILES(format)                                                                              \
    "INSERT OVERWRITE DIRECTORY '@/files' USING " format " SELECT id, 'v' || id AS v FROM "        \
    "range(5);"
#define LOAD(format)                                                                               \
    {                                                                                              \
        "load " format, FILES(format " OPTIONS (header true, rowTag 'r')"),                        \
            "CREATE TABLE t AS SELECT * FROM read_files('@/files')"                                \
    }
#define PATH "delta.`@/t`"
#define AT_PATH                                                                                    \
    "CREATE TABLE " PATH " PARTITIONED BY (p) AS " ROWS("6") "; INSERT INTO " PATH ROWS("6, 9") ";"
#define PATH_ROWS "FROM " PATH " ORDER BY id"
#define LARGE "(SELECT id, repeat(string(id), 400) AS v FROM range(4000))"
#define HASHED(name) "xxhash64(id, '" name "') AS " name ", "
#define FOUR(name) HASHED(name "a") HASHED(name "b") HASHED(name "c") HASHED(name "d")
#define SIXTEEN(name) FOUR(name "a") FOUR(name "b") FOUR(name "c") FOUR(name "d")
#define WIDE                                                                                       \
    "CREATE TABLE u AS SELECT " SIXTEEN("a") SIXTEEN("b")                                          \
        SIXTEEN("c") "id % 2 AS p FROM range(3000)"
#define WRITE(fields) "[{'kind':'frame','index':0},{'kind':'write','input':0," fields "}]"
#define SOURCE "CREATE TABLE u AS " ROWS("6") "; INSERT INTO u " ROWS("6, 9") ";"
#define TIMES(range) "SELECT id, timestamp_seconds(id + 100) AS at FROM range(" range ")"
#define FOLLOW(options) "read_stream('table', 'u', maxFilesPerTrigger => 1" options ")"
#define STREAMS(how) .action = (how), .has_steps = true, .resumes = true

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
const Trial TRIALS[] = {
    {"create", "", "CREATE TABLE t (id INT NOT NULL, g INT GENERATED ALWAYS AS (id + 1))"},
    {"create as", "", "CREATE TABLE t PARTITIONED BY (p) AS " ROWS("6")},
    {"replace", PLAIN, "REPLACE TABLE t AS SELECT 1 AS id"},
    {"append", PLAIN, "INSERT INTO t " ROWS("9, 12")},
    {"checkpoint", WITH("delta.checkpointInterval = 2"), "INSERT INTO t " ROWS("9, 12")},
    {"after a checkpoint", WITH("delta.checkpointInterval = 1, delta.checkpointPolicy = 'v2'"),
     "DELETE FROM t WHERE id = 7"},
    {"overwrite", PLAIN, "INSERT OVERWRITE t " ROWS("2")},
    {"replace where", PLAIN, "INSERT INTO t REPLACE WHERE id < 2 " ROWS("1")},
    {"update", PLAIN, "UPDATE t SET v = 'new', p = 0 WHERE id IN (SELECT id FROM range(3))"},
    {"delete", PLAIN, "DELETE FROM t WHERE v = 'v3'"},
    {"merge", PLAIN, UPSERT},
    {"merge with features", FEATURES "DELETE FROM t WHERE id = 1", UPSERT},
    {"evolve", PLAIN,
     "MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 1L AS id, 2 AS more) u ON t.id = u.id WHEN "
     "MATCHED THEN UPDATE SET *"},
    {"alter", PLAIN, "ALTER TABLE t ADD COLUMN s.more INT"},
    {"constraint", PLAIN, "ALTER TABLE t ADD CONSTRAINT small CHECK (id < 99)"},
    {"rename column", FEATURES, "ALTER TABLE t RENAME COLUMN v TO w"},
    {"drop feature", WITH("delta.enableDeletionVectors = true") "DELETE FROM t WHERE id = 1",
     "ALTER TABLE t DROP FEATURE deletionVectors", .has_steps = true},
    {"optimize", PLAIN, "OPTIMIZE t"},
    {"zorder", FEATURES, "OPTIMIZE t ZORDER BY (id, v)"},
    {"vacuum", PLAIN "DELETE FROM t WHERE id < 7",
     "SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM t RETAIN 0 HOURS"},
    {"restore", PLAIN, "RESTORE t TO VERSION AS OF 0"},
    {"clone", PLAIN "ALTER TABLE t RENAME TO u", "CREATE TABLE t DEEP CLONE u"},
    {"convert", FILES("parquet"), "CONVERT TO DELTA parquet.`@/files`",
     "SELECT * FROM delta.`@/files` ORDER BY id"},
    {"rename", PLAIN, "ALTER TABLE t RENAME TO u"},
    {"drop", PLAIN, "DROP TABLE t"},
    {"view", "", "CREATE VIEW t AS " ROWS("3")},
    {"export", FILES("csv"), "INSERT OVERWRITE DIRECTORY '@/files' USING csv SELECT 1, 2",
     "SELECT * FROM csv.`@/files` ORDER BY 1", .has_steps = true},
    LOAD("csv"),
    LOAD("json"),
    LOAD("parquet"),
    LOAD("xml"),
    {"copy into", FILES("json") "CREATE TABLE t (id INT, v STRING)",
     "COPY INTO t FROM '@/files' FILEFORMAT = json", .resumes = true},
    {"query", PLAIN,
     "SELECT a.p, sort_array(collect_list(b.v)), rank() OVER (ORDER BY sum(a.id)), "
     "to_json(max(a.s)), regexp_replace(min(a.v), '[0-9]', '#'), parse_json('[1]') FROM t a LEFT "
     "JOIN t b ON a.id = b.id + 1 WHERE EXISTS (SELECT 1 FROM t c WHERE c.id > a.id) GROUP BY "
     "ROLLUP (a.p) ORDER BY 1"},
    {"shortcuts", TABLE("PARTITIONED BY (id)") "SET silt.batchRows = 1;",
     "SELECT count(*), mode(a.p), median(a.id), max(md5(split(a.v, 'v')[1])) FROM t a JOIN t b ON "
     "a.id BETWEEN b.id - 2 AND b.id; SELECT p, sum(id) FROM t GROUP BY CUBE (p) ORDER BY ALL"},
    {"many groups", "",
     "SELECT sum(n * length(k)) FROM (SELECT string(id * 7) AS k, count(*) AS n FROM range(40000) "
     "GROUP BY k)"},
    {"wide copy", WIDE, "CREATE TABLE t AS FROM u", "SELECT sum(hash(*)) FROM t", .is_local = true},
    {"wide partitions", WIDE, "CREATE TABLE t PARTITIONED BY (p) AS FROM u",
     "SELECT sum(hash(*)) FROM t", .is_local = true},
    {"changes", FEATURES "UPDATE t SET v = '' WHERE id = 1",
     "SELECT * EXCEPT (_commit_timestamp) FROM table_changes('t', 0) ORDER BY ALL"},
    {"describe", PLAIN, "DESCRIBE HISTORY t; DESCRIBE DETAIL t; SHOW CREATE TABLE t; SHOW TABLES",
     .has_times = true},
    {"show", PLAIN "CREATE VIEW w AS SELECT 1",
     "DESCRIBE EXTENDED w; DESCRIBE t; DESCRIBE QUERY SELECT * FROM t; SHOW VIEWS; SHOW COLUMNS IN "
     "t; SHOW TBLPROPERTIES t; SHOW PARTITIONS t; REFRESH TABLE t; EXPLAIN DELETE FROM t WHERE id "
     "= 1",
     .has_times = true},
    {"session", "CREATE DATABASE d",
     "USE CATALOG spark_catalog; USE d; SHOW CATALOGS; SHOW DATABASES; SHOW CURRENT NAMESPACE; "
     "DESCRIBE DATABASE d; SHOW FUNCTIONS LIKE 'ab*'; DESCRIBE FUNCTION abs; SET a = b; SET a; "
     "RESET a; CREATE TEMPORARY VIEW w AS SELECT 1; ALTER VIEW w RENAME TO x; FROM x; DROP VIEW x"},
    {"truncate", PLAIN, "TRUNCATE TABLE t"},
    {"execute", PLAIN, "EXECUTE IMMEDIATE 'DELETE FROM t WHERE id = ?' USING 2"},
    {"shallow clone", FEATURES "ALTER TABLE t RENAME TO u", "CREATE TABLE t SHALLOW CLONE u"},
    {"reorg", FEATURES "DELETE FROM t WHERE id = 1", "REORG TABLE t APPLY (PURGE)"},
    {"cluster by", TABLE(""), "ALTER TABLE t CLUSTER BY (v)"},
    {"cluster", TABLE("CLUSTER BY (v)"), "OPTIMIZE t FULL"},
    {"compact", WITH("delta.autoOptimize.autoCompact = true"),
     "SET spark.databricks.delta.autoCompact.minNumFiles = 2; INSERT INTO t " ROWS("9, 12")},
    {"backfill", PLAIN, "ALTER TABLE t SET TBLPROPERTIES (delta.enableRowTracking = true)",
     "SELECT id, _metadata.row_id >= 0 FROM t ORDER BY id", .has_steps = true, .resumes = true},
    {"identity",
     "CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, v VARIANT, d INT DEFAULT 3) "
     "TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported')",
     "INSERT INTO t (v) VALUES (parse_json('{\"a\": [1]}'))"},
    {"repair", AT_PATH "INSERT OVERWRITE DIRECTORY '@/t/p=1' USING csv SELECT 1",
     "FSCK REPAIR TABLE " PATH, "SHOW PARTITIONS " PATH},
    {"manifests", AT_PATH, "GENERATE symlink_format_manifest FOR TABLE " PATH,
     "SELECT count(*) FROM text.`@/t/_symlink_format_manifest`", .has_steps = true,
     .resumes = true},
    {"alter view", "CREATE VIEW t AS SELECT 1 AS id", "ALTER VIEW t AS SELECT 2 AS id"},
    {"rename view", "CREATE VIEW u AS SELECT 1 AS id", "ALTER VIEW u RENAME TO t"},
    {"drop view", "CREATE VIEW t AS SELECT 1 AS id", "DROP VIEW t"},
    {"create database", "", "CREATE DATABASE d", "SHOW DATABASES"},
    {"alter database", "CREATE DATABASE d", "ALTER DATABASE d SET DBPROPERTIES (k = 'v')",
     "DESCRIBE DATABASE EXTENDED d"},
    {"drop database", "CREATE DATABASE d; USE d;" PLAIN, "DROP DATABASE d CASCADE",
     "SHOW DATABASES; SHOW TABLES IN d; FROM d.t ORDER BY id", .has_steps = true},
    {"load gzip", FILES("csv OPTIONS (header true, compression 'gzip')"),
     "CREATE TABLE t AS SELECT * FROM read_files('@/files')"},
    {"load xlsx", "", "CREATE TABLE t AS SELECT * FROM read_files('@/book.xlsx')",
     .prepare = write_workbook},
    {"table of files", FILES("json") "CREATE TABLE t USING json LOCATION '@/files'",
     "INSERT INTO t VALUES (7, 'v7')"},
    {"subqueries", PLAIN,
     "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT n, e "
     "FROM r, LATERAL explode(array(n, 9)) AS x(e) WHERE n = 1 OR e NOT IN (SELECT id FROM t WHERE "
     "p = n) EXCEPT SELECT * FROM (SELECT id, p FROM t) PIVOT (max(id) FOR p IN (0, 1)) ORDER BY "
     "ALL"},
    {"sort buckets", "SET silt.batchRows = 2;",
     "SELECT sum(hash(*)) h FROM (SELECT s, repeat(v, 9) AS text, sum(id) OVER w, "
     "max(id) OVER (PARTITION BY p ORDER BY id ROWS 9 PRECEDING) FROM (" ROWS(
         "36") ") WINDOW w AS (PARTITION BY p ORDER BY repeat(v, 9)))"},
    {"default names", "",
     "SELECT max(id) OVER (ORDER BY id ROWS 9 PRECEDING), id + 1 IN (SELECT 2), `1_max(n)` FROM "
     "(SELECT id, id AS n, id AS p FROM range(3)) PIVOT (max(n), min(n) FOR p IN (1)) ORDER BY id"},
    {"first rows", "SET silt.batchRows = 2;",
     "SELECT sum(hash(*)) h FROM (SELECT id, v FROM (" ROWS(
         "70") ") QUALIFY row_number() OVER (PARTITION BY p ORDER BY v) = 1)"},
    {"spill", "",
     "SELECT sum(n * length(v)) FROM (SELECT a.v, row_number() OVER (ORDER BY a.v) AS n FROM "
     "(SELECT DISTINCT * FROM " LARGE ") a JOIN " LARGE " b USING (v))",
     .spills = true},
    {"spilled merge", PLAIN,
     "MERGE INTO t USING " LARGE " u ON t.id = u.id WHEN MATCHED THEN UPDATE SET v = left(u.v, 3)",
     .spills = true},

    {"save csv", PLAIN, "SELECT id, v FROM t ORDER BY id", "FROM csv.`@/saved`",
     .action = save_as_csv},
    {"save parquet", PLAIN, "FROM t ORDER BY id", "FROM parquet.`@/saved`",
     .action = save_as_parquet},
    {"copy a file", "", "@/book.xlsx", "SELECT length FROM binaryFile.`@/saved`",
     .prepare = write_workbook, .action = copy_file},
    {"print", PLAIN, "FROM t ORDER BY id", .action = print_as_table},
    {"arrow", PLAIN, "SELECT * FROM t WHERE id > 3", .action = copy_through_arrow},
    {"arrow columns", PLAIN, "SELECT * FROM t", .action = copy_through_arrow},
    {"host values", PLAIN, "SELECT same(v), :days FROM t ORDER BY id",
     .action = run_with_host_values},
    {"other sessions", PLAIN, "DELETE FROM t WHERE id = 1", .action = run_in_other_sessions},

    {"frame", PLAIN,
     "[{'kind':'frame','index':0},{'kind':'table','name':'t'},{'kind':'set','inputs':[0,1],'"
     "operator':'union','all':true,'by_name':true},{'kind':'deduplicate','input':2,'names':['id']},"
     "{'kind':'drop','input':3,'names':['s']},{'kind':'rename','input':4,'names':['v'],'new_names':"
     "['w']},{'kind':'literal','type':'string','value':'none'},{'kind':'fill_na','input':5,'values'"
     ":[6]},{'kind':'drop_na','input':7},{'kind':'column','name':'id'},{'kind':'sort_key','input':"
     "9},{'kind':'sort','input':8,'keys':[10]},{'kind':'tail','input':11,'count':5}]",
     .action = run_tree},
    {"write a new table", "", WRITE("'method':'save_as_table','table':'t','partition_by':['p']"),
     .action = run_tree},
    {"write partitions", PLAIN, WRITE("'method':'overwrite_partitions','table':'t'"),
     .action = run_tree},
    {"write once", AT_PATH,
     WRITE("'method':'save','format':'delta','path':'@/"
           "t','mode':'append','options':{'txnAppId':'a','txnVersion':'1','mergeSchema':'true'}"),
     PATH_ROWS, .action = run_tree, .resumes = true},
    {"write files", "",
     WRITE("'method':'save','format':'parquet','path':'@/"
           "files','mode':'overwrite','partition_by':['p']"),
     "FROM parquet.`@/files` ORDER BY id", .action = run_tree, .has_steps = true, .resumes = true},

    {"tasks: query", AT_PATH,
     "[{'kind':'read','format':'delta','paths':['@/t']},{'kind':'expression','text':'id = "
     "7'},{'kind':'filter','input':0,'condition':1}]",
     .action = read_by_tasks},
    {"tasks: update", AT_PATH, "UPDATE " PATH " SET v = 'new' WHERE id % 3 = 0", PATH_ROWS,
     .action = run_by_tasks},
    {"tasks: merge", AT_PATH,
     "MERGE INTO " PATH " t USING (SELECT *, id - 5 AS _silt_source_row FROM (" ROWS(
         "5, 12") ")) u ON t.id = u.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *",
     PATH_ROWS, .action = run_by_tasks},
    {"tasks: optimize", AT_PATH, "OPTIMIZE " PATH,
     PATH_ROWS "; SELECT count(DISTINCT _metadata.file_path) FROM " PATH, .action = run_by_tasks},
    {"tasks: write", "",
     "[{'kind':'sql','text':'FROM "
     "range(3)'},{'kind':'write','input':0,'method':'save','format':'delta','path':'@/t'}]",
     PATH_ROWS, .action = run_by_tasks},

    {"stream: table", SOURCE, "SELECT * FROM " FOLLOW(""), STREAMS(stream_appends)},
    {"stream: changes",
     "CREATE TABLE u TBLPROPERTIES (delta.enableChangeDataFeed = true) AS " ROWS("3"),
     "SELECT id * 100 + _commit_version * 20 + length(_change_type) AS id, v FROM " FOLLOW(
         ", readChangeFeed => true"),
     .prepare = stream_appends, .more_setup = "UPDATE u SET v = '' WHERE id = 1",
     STREAMS(stream_appends)},
    {"stream: folder", FILES("json") "CREATE TABLE f USING json LOCATION '@/files'",
     "SELECT * FROM read_stream('json', '@/files', maxFilesPerTrigger => 1)",
     .prepare = stream_appends,
     .more_setup = "INSERT INTO f VALUES (7, 'v7'); INSERT INTO f VALUES (8, 'v8')",
     STREAMS(stream_appends)},
    {"stream: totals", SOURCE,
     "SELECT p AS id, sum(id) AS n, sort_array(collect_list(v)) AS v FROM " FOLLOW(
         "") " GROUP BY p",
     STREAMS(stream_totals)},
    {"stream: windows", "CREATE TABLE u AS " TIMES("5") "; INSERT INTO u " TIMES("5, 9"),
     "SELECT min(id) AS id, count(*) AS n FROM " FOLLOW(
         ", watermark => 'at', delay => '1 second'") " GROUP BY window(at, '2 seconds')",
     STREAMS(stream_appends)},
    /* The checkpoint's log grows long enough for a whole state to replace it. */
    {"stream: distinct",
     "CREATE TABLE u PARTITIONED BY (p) AS SELECT id % 5 AS id, id AS p FROM range(12)",
     "SELECT DISTINCT id FROM " FOLLOW(""), .prepare = stream_appends,
     .more_setup = "INSERT INTO u VALUES (4, 20), (5, 21), (5, 22)", STREAMS(stream_appends)},
    {"stream: merge", SOURCE "CREATE TABLE t (id BIGINT, n BIGINT)",
     "SELECT p AS id, count(*) AS n FROM " FOLLOW("") " GROUP BY p", STREAMS(stream_merges)},
    {"stream: memory", SOURCE, "SELECT v FROM " FOLLOW("") " LIMIT 20", .action = stream_to_memory},
};
const size_t TRIAL_COUNT = sizeof TRIALS / sizeof *TRIALS;
