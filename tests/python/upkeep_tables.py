"""A table by its path, with ways to look into its log and to make its files older."""

import json
import os
import time

UNCHECKED = "SET spark.databricks.delta.retentionDurationCheck.enabled = false;"


def age(path, days):
    then = time.time() - days * 86400
    os.utime(path, (then, then), follow_symlinks=False)


class Table:
    def __init__(self, silt, folder="t"):
        self.silt = silt
        self.path = silt.folder / folder
        self.log = self.path / "_delta_log"
        self.name = f"delta.`{self.path}`"

    def sql(self, text):
        """`$t` stands for the table."""
        return self.silt.sql(text.replace("$t", self.name))

    def fails(self, text, error_class):
        return self.silt.fails(text.replace("$t", self.name), error_class)

    def create(self, appends=0, **properties):
        """Version n has the ids from 1 to n. In a key, `_` stands for a dot."""
        listed = ", ".join(f"'delta.{k.replace('_', '.')}' = '{v}'" for k, v in properties.items())
        clause = f"TBLPROPERTIES ({listed})" if listed else ""
        self.sql(f"CREATE TABLE $t (id BIGINT, p STRING) PARTITIONED BY (p) {clause}")
        self.append(range(1, appends + 1))
        return self

    def append(self, ids):
        self.sql("".join(f"INSERT INTO $t VALUES ({n}, 'a b%');" for n in ids))

    def ids(self, suffix=""):
        return sorted(row["id"] for row in self.sql(f"SELECT id FROM $t {suffix}"))

    def detail(self):
        return self.sql("DESCRIBE DETAIL $t")[0]

    def commit(self, version):
        return self.log / f"{version:020}.json"

    def versions(self):
        return sorted(int(path.stem) for path in self.log.glob("[0-9]" * 20 + ".json"))

    def actions(self, version, kind):
        lines = map(json.loads, self.commit(version).read_text().splitlines())
        return [line[kind] for line in lines if kind in line]

    def write_commit(self, version, *actions):
        self.commit(version).write_text("".join(json.dumps(action) + "\n" for action in actions))

    def files(self, pattern="*.parquet"):
        return sorted(path for path in self.path.rglob(pattern) if self.log not in path.parents)

    def let_days_pass(self, days):
        """Moves every file's time, and every time of deletion, into the past."""
        times = {path: path.lstat().st_mtime for path in self.path.rglob("*")}
        for version in self.versions():
            actions = list(map(json.loads, self.commit(version).read_text().splitlines()))
            for action in actions:
                if "remove" in action:
                    action["remove"]["deletionTimestamp"] -= days * 86_400_000
            self.write_commit(version, *actions)
        for path, then in times.items():
            os.utime(path, (then - days * 86400,) * 2, follow_symlinks=False)
