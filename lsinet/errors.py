"""The errors that a user can mend. The command line prints them without a traceback."""


class LsinetError(Exception):
    """Base of every error whose message says what is wrong and what to do about it."""


class InputError(LsinetError):
    """Records, a vocabulary or another input file cannot be used."""


class ConfigError(LsinetError):
    """A setting or option is unknown, out of range, or cannot be met on this machine."""


class ModelError(LsinetError):
    """A model cannot be trained, loaded or saved."""


def missing_extra(user: str, extra: str) -> ConfigError:
    return ConfigError(
        f'{user} needs the extra lsinet[{extra}]: in the checkout, run pip install ".[{extra}]".'
    )
