"""Method registries and serializable settings, shared by search, merging and fusion."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, is_dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, Self, get_args, get_origin, get_type_hints

MAX_SETTING_VALUE = 10**9
TYPE_DESCRIPTIONS = {
    bool: "true or false",
    int: f"a whole number from 0 to {MAX_SETTING_VALUE:,}",
    float: f"a number from 0 to {MAX_SETTING_VALUE:,}",
    str: "text",
}


class MethodError(ValueError):
    """A method's settings or input are invalid. The message names the remedy."""


def check_argument(condition: object, message: str) -> None:
    if not condition:
        raise MethodError(message)


def import_optional_module(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        remedy = f"Install it with: pip install 'poolhouse[{extra}]'"
        raise MethodError(f"This method needs the library {module}. {remedy}") from None


class MethodRegistry[Entry](dict[str, Entry]):
    """Methods by name. The first paragraph of each one's docstring is shown to users."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def add(self, name: str) -> Callable[[Entry], Entry]:
        return lambda entry: self.setdefault(name, entry)

    def validate_name(self, name: str) -> None:
        check_argument(
            name in self, f"There is no {self.kind} {name}. Choose from {', '.join(self)}."
        )

    def explanations(self) -> dict[str, str]:
        texts = {name: inspect.getdoc(entry) or "" for name, entry in self.items()}
        return {name: " ".join(text.partition("\n\n")[0].split()) for name, text in texts.items()}


@dataclass(frozen=True)
class SerializableSettings:
    """Base class of settings that are validated on construction and round-trip through JSON."""

    def __post_init__(self) -> None:
        for name, field_type in get_type_hints(type(self)).items():
            self.set_field(name, _coerce_setting(getattr(self, name), field_type, name))
        self.validate_fields()

    def validate_fields(self) -> None:
        """Fill in dependent defaults, and raise MethodError for inconsistent values."""

    def set_field(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def to_dict(self) -> dict[str, Any]:
        def build_json_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            return {key: list(value) if isinstance(value, tuple) else value for key, value in pairs}

        return asdict(self, dict_factory=build_json_dict)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        try:
            inspect.signature(cls).bind(**data)
        except TypeError as error:
            raise MethodError(f"These are not the settings of {cls.__name__}: {error}.") from None
        return cls(**data)


def _coerce_setting(value: Any, field_type: Any, name: str) -> Any:
    if get_origin(field_type) is tuple:
        check_argument(isinstance(value, list | tuple), f"{name} must be a list.")
        return tuple(_coerce_setting(item, get_args(field_type)[0], name) for item in value)
    if (
        is_dataclass(field_type)
        and isinstance(field_type, type)
        and issubclass(field_type, SerializableSettings)
    ):
        check_argument(
            isinstance(value, field_type | Mapping), f"{name} must be a {field_type.__name__}."
        )
        return value if isinstance(value, field_type) else field_type.from_dict(value)
    is_valid = isinstance(value, (int, float) if field_type is float else field_type)
    if is_valid and field_type in (int, float):
        is_valid = not isinstance(value, bool) and 0 <= value <= MAX_SETTING_VALUE
    check_argument(is_valid, f"{name} must be {TYPE_DESCRIPTIONS[field_type]}, not {value!r}.")
    return field_type(value)
