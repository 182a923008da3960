"""Fields for the schema of a reply. A text or a list that is too long is cut, and not refused."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field


def bounded_text(characters: int) -> Any:
    """One line with no full stop. A server that ignores the limit is allowed twice as much."""

    def tidy(text: str) -> str:
        printable = "".join(each if each.isprintable() else " " for each in text)
        return " ".join(printable.split())[: 2 * characters].rstrip(" .。")

    return Annotated[str, AfterValidator(tidy), Field(json_schema_extra={"maxLength": characters})]


def bounded_list(item: Any, most: int, least: int = 0) -> Any:
    bounds = Field(min_length=least, json_schema_extra={"maxItems": most})
    return Annotated[list[item], bounds, AfterValidator(lambda items: items[:most])]
