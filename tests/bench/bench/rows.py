"""Results in a form that can be compared between engines."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any

from psycopg2.extensions import cursor as Cursor

from .settings import Rows


def canonical(row: Iterable[Any]) -> tuple[Any, ...]:
    """A row in a form in which equal values are equal whichever engine printed them."""
    def value(field: Any) -> Any:
        text = str(field)
        if re.fullmatch(r"-?\d+(\.\d+)?([eE][-+]?\d+)?", text):
            return Decimal(text)
        if re.fullmatch(r"\d{4}-\d\d-\d\d[T ][\d:.]+", text):
            return datetime.fromisoformat(text)
        return field

    return tuple(map(value, row))


def select(sql: Cursor, query: str) -> Rows:
    sql.execute(query)
    return Counter(map(canonical, sql))
