"""Sends statements as dbt and pgAdmin would, and prints each one's result as JSON.

Usage: replay.py psycopg2|psycopg, with a JSON list of steps on stdin. A step has `sql`, and may have `params`,
`server_cursor`, `prepare` and `binary`.
"""
import importlib
import json
import sys

connection = importlib.import_module(sys.argv[1]).connect("")
# Both tools write BEGIN and COMMIT themselves.
connection.autocommit = True


def run(step):
    if step.get("server_cursor"):
        connection.autocommit = False
        with connection.cursor("grid", scrollable=True) as cursor:
            cursor.execute(step["sql"], step.get("params"))
            first = cursor.fetchmany(2)
            cursor.scroll(0, mode="absolute")
            rows = first + cursor.fetchall()
        connection.commit()
        connection.autocommit = True
        return {"rows": rows}
    with connection.cursor() as cursor:
        cursor.execute(step["sql"], step.get("params"), **{key: step[key] for key in ("prepare", "binary") if key in step})
        if cursor.description is None:
            return {}
        return {"columns": [[column.name, column.type_code] for column in cursor.description], "rows": cursor.fetchall()}


json.dump([run(step) for step in json.load(sys.stdin)], sys.stdout, default=str)
