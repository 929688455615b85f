"""Prints the records of a CSV file as JSON, as Python's own csv module reads them.

Usage: read_csv.py FILE DELIMITER QUOTE NULL. With an empty NULL, an empty field without quotes is null.
"""

import csv
import json
import sys


def read(path: str, delimiter: str, quote: str, null: str) -> list[list[str | None]]:
    csv.field_size_limit(sys.maxsize)
    quoting = csv.QUOTE_MINIMAL if null else csv.QUOTE_NOTNULL
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter, quotechar=quote, quoting=quoting, strict=True))


if __name__ == "__main__":
    json.dump(read(*sys.argv[1:]), sys.stdout)
