"""How a name is spelled on the command line."""


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
