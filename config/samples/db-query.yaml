apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: db-query
spec:
  type: Function
  description: >-
    Runs one read-only SQLite SELECT on the shop's database. Its tables are products(id, name, price_cents) and
    orders(id, product_id, quantity, day), where product_id is a products.id and day is YYYY-MM-DD. Each row comes back
    as an object, keyed by column name. If truncated is true there are more rows: aggregate, filter or raise max_rows.
  sandbox:
    image: toolcell.local/python:dev # on your own cluster: python:3.12-slim
    command: [python3]
    scriptName: main.py
  timeoutSeconds: 10
  pod:
    data:
      - mountPath: /data
        configMap: {name: db-query} # a file over 1 MiB needs a persistentVolumeClaim
  inputSchema:
    type: object
    required: [query]
    additionalProperties: false
    properties:
      query: {type: string, minLength: 1, maxLength: 1024, description: One SELECT statement in SQLite's dialect.}
      max_rows: {type: integer, minimum: 1, maximum: 1000, default: 100, description: The most rows to return.}
  outputSchema:
    type: object
    required: [rows, truncated]
    additionalProperties: false
    properties:
      rows: {type: array, items: {type: object}, description: "The rows, keyed by column name. A BLOB is in hex."}
      truncated: {type: boolean, description: Whether the query has more rows than max_rows.}
  script: |
    import json, sqlite3, sys

    READS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}

    call = json.load(sys.stdin)
    max_rows = int(call.get("max_rows", 100))  # A schema fills in no defaults, and takes 5.0 as an integer.

    db = sqlite3.connect("file:/data/shop.db?mode=ro&immutable=1", uri=True)
    tables = "\n".join(sql for (sql,) in db.execute("SELECT sql FROM sqlite_master WHERE type = 'table'"))
    # A read-only file alone would still let ATTACH and temporary tables succeed.
    db.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in READS else sqlite3.SQLITE_DENY)

    try:
        cursor = db.execute(call["query"])
        rows = cursor.fetchmany(max_rows + 1)
    except sqlite3.Error as error:
        sys.exit(f"SQL error: {error}\nThe database is read-only. Send one SELECT on these tables:\n{tables}")

    names = [column[0] for column in cursor.description or []]
    if len(set(names)) < len(names):
        sys.exit(f"The columns {names} repeat a name. Give each its own with AS.")
    answer = {"rows": [dict(zip(names, row)) for row in rows[:max_rows]], "truncated": len(rows) > max_rows}
    print(json.dumps(answer, default=bytes.hex))
---
# For a database of your own: kubectl create configmap db-query --from-file=shop.db
# This one is the result of:
#
#   PRAGMA page_size = 512;
#   CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, price_cents INTEGER);
#   CREATE TABLE orders (id INTEGER PRIMARY KEY, product_id INTEGER, quantity INTEGER, day TEXT);
#   INSERT INTO products VALUES (1, 'kettle', 3900), (2, 'teapot', 2400), (3, 'mug', 800), (4, 'tray', 1500);
#   INSERT INTO orders VALUES (1, 3, 6, '2025-03-01'), (2, 1, 1, '2025-03-01'), (3, 2, 2, '2025-03-02'),
#     (4, 3, 4, '2025-03-04'), (5, 1, 2, '2025-03-07');
apiVersion: v1
kind: ConfigMap
metadata:
  name: db-query
binaryData:
  shop.db: "\
    U1FMaXRlIGZvcm1hdCAzAAIAAQEAQCAgAAAABAAAAAMAAAAAAAAAAAAAAAIAAAAEAAAAAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAEAC5jAQ0AAAACARwAAZMBHAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAB1AgcXGRkBgUV0YWJsZW9yZGVyc29yZGVycwNDUkVBVEUgVEFCTEUgb3JkZXJzIChpZCBJ\
    TlRFR0VSIFBSSU1BUlkgS0VZLCBwcm9kdWN0X2lkIElOVEVHRVIsIHF1YW50aXR5IElOVEVHRVIsIGRheSBURVhUKWsBBxcdHQGBKXRhYmxlcHJv\
    ZHVjdHNwcm9kdWN0cwJDUkVBVEUgVEFCTEUgcHJvZHVjdHMgKGlkIElOVEVHRVIgUFJJTUFSWSBLRVksIG5hbWUgVEVYVCwgcHJpY2VfY2VudHMg\
    SU5URUdFUikNAAAABAHNAAHyAeQB2QHNAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAoEBAAVAnRyYXkF3AkDBAATAm11ZwMgDAIEABkCdGVhcG90\
    CWAMAQQAGQJrZXR0bGUPPA0AAAAFAaQAAe0B3AHJAbYBpAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\
    AAAAAAAAAAAAAAAAAAAAABAFBQAJASECMjAyNS0wMy0wNxEEBQABASEDBDIwMjUtMDMtMDQRAwUAAQEhAgIyMDI1LTAzLTAyDwIFAAkJITIwMjUt\
    MDMtMDERAQUAAQEhAwYyMDI1LTAzLTAx"
