"""The settings of the one model family. The defaults are the default model; configs/ holds the recipes."""

import os
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lsinet.errors import ConfigError

Count = Annotated[int, Field(ge=0)]
Size = Annotated[int, Field(ge=1)]
Weight = Annotated[float, Field(ge=0)]
Rate = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class FeatureConfig(Section):
    min_records: Size = 1
    idf_offset: Weight = 1.0
    names: bool = True
    parts: Weight = 1.0
    grams: Weight = 1.0
    pairs: Weight = 0.6


class LSIConfig(Section):
    dimensions: Count = 0
    solver: Literal["auto", "tuned", "lowrank"] = "auto"
    iterations: Count = 1
    sample: Count = 10_000
    trainable: bool = True
    learning_rate: Rate = 0.1

    def size(self, records: int, classes: int) -> int:
        """Unless set: where many records have few classes, 64 dimensions do as well as 128, and faster."""
        return self.dimensions or (64 if classes <= 64 and records >= 5000 else 128)


class NetworkConfig(Section):
    enabled: bool = True
    hidden: Count = 0
    dropout: Share = 0.1
    term_dropout: Share = 0.4
    learning_rate: Rate = 0.02
    batch_size: Count = 0
    steps: Count = 240
    min_epochs: Size = 4
    max_epochs: Size = 12
    patience: Size = 5


class KNNConfig(Section):
    enabled: bool = True
    neighbours: Size = 30
    vote: Literal["softmax", "noisy-or"] = "softmax"


class BlendConfig(Section):
    association: bool = True
    linear: bool = True
    names: bool = True
    hidden: Count = 32


class EncoderConfig(Section):
    model: str = ""
    revision: str = ""
    weight: Rate = 1.4


class BackgroundConfig(Section):
    self_training: bool = True
    subset: Annotated[int, Field(ge=1, le=100)] = 100
    method: Literal["closest", "covering"] = "closest"


class HeldOutConfig(Section):
    share: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    max_records: Size = 8000
    folds: Annotated[int, Field(ge=2)] = 5
    folds_below: Count = 5000


class SearchConfig(Section):
    cosimir: bool = False
    steps: Size = 1500


class Config(Section):
    """docs/settings.md explains each key."""

    features: FeatureConfig = FeatureConfig()
    reducer: Literal["lsi", "autoencoder", "context"] = "lsi"
    lsi: LSIConfig = LSIConfig()
    network: NetworkConfig = NetworkConfig()
    knn: KNNConfig = KNNConfig()
    blend: BlendConfig = BlendConfig()
    encoder: EncoderConfig = EncoderConfig()
    background: BackgroundConfig = BackgroundConfig()
    held_out: HeldOutConfig = HeldOutConfig()
    search: SearchConfig = SearchConfig()

    def flat(self) -> dict[str, Any]:
        return dict(_flatten(self.model_dump()))


def load_config(
    source: str | os.PathLike[str] | Config = "default", settings: Mapping[str, Any] | None = None
) -> Config:
    """A recipe's name or a YAML file, with `settings` such as `{"lsi.dimensions": 50}` on top."""
    given = source.flat() if isinstance(source, Config) else _read(source)
    given |= _flatten(settings or {})
    if given.get("reducer") == "context":  # training would part the dimensions from their names
        given["lsi.trainable"] = False
    known = list(Config().flat())
    nested: dict[str, Any] = {}
    for key, value in given.items():
        if key not in known:
            endings = [name for name in known if name.endswith(f".{key}")]
            nearest = endings or get_close_matches(key, known, n=1, cutoff=0)
            raise ConfigError(f'Unknown setting "{key}". The nearest known one is "{nearest[0]}".')
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    try:
        config = Config.model_validate(nested)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise ConfigError(f'Setting "{key}" cannot be {first["input"]!r}. {first["msg"]}.') from None
    if not (config.network.enabled or config.knn.enabled):
        raise ConfigError("A model needs a head: set network.enabled or knn.enabled to true.")
    return config


def recipes() -> dict[str, Path]:
    """The named configs. A wheel holds them inside the package, a checkout beside it."""
    package = Path(__file__).parent
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def _read(source: str | os.PathLike[str]) -> dict[str, Any]:
    path = recipes().get(str(source), Path(source))
    if not path.is_file():
        raise ConfigError(f'No config "{source}". Give a YAML file or one of: {", ".join(recipes())}.')
    try:
        with path.open("rb") as file:
            # Scalars stay text for pydantic to type: YAML 1.1 would misread 1e-3 and "no".
            content = yaml.load(file, yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise ConfigError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise ConfigError(f'{path} must hold settings, such as "lsi: {{dimensions: 50}}".')
    return dict(_flatten(content))


def _flatten(nested: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
