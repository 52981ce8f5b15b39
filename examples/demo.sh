#!/bin/sh
# Loads a CSV file into a Delta table, changes it, and looks back at its history.
set -eu

cd "$(dirname "$0")"
silt=${SILT:-../build/silt}
warehouse=$(mktemp -d)
trap 'rm -rf "$warehouse"' EXIT

step() {
    printf '\n-- %s\n%s\n' "$1" "$2"
    "$silt" sql --warehouse "$warehouse" --format table "$2"
}

step "Load a CSV file into a new table." \
    "CREATE TABLE people AS SELECT * FROM read_files('people.csv', format => 'csv', header => true);
SELECT * FROM people ORDER BY id"

step "Upsert a second file." \
    "MERGE INTO people p
USING read_files('changes.csv', format => 'csv', header => true) c ON p.id = c.id
WHEN MATCHED THEN UPDATE SET *
WHEN NOT MATCHED THEN INSERT *"

step "Update." "UPDATE people SET balance = balance + 10 WHERE city = 'Oslo'"

step "Delete." "DELETE FROM people WHERE balance = 0"

step "The table now." "SELECT * FROM people ORDER BY id"

printf '\n-- Each change made a version (3 of 15 columns).\nDESCRIBE HISTORY people\n'
history=$("$silt" sql --warehouse "$warehouse" --format csv "DESCRIBE HISTORY people")
echo "$history" | cut -d, -f1,2,5

step "The first one can still be read." "SELECT * FROM people VERSION AS OF 0 ORDER BY id"
