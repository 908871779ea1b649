"""Find the modules of a package, so that adding a tool, page or setting is adding a file."""

import importlib
import pkgutil
from pathlib import Path
from types import ModuleType
from typing import Any


def module_names(package: str) -> list[str]:
    """The public modules directly in a package, without importing them."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return sorted(module.name for module in found if not module.name.startswith("_"))


def import_modules(package: str) -> list[ModuleType]:
    return [importlib.import_module(f"{package}.{name}") for name in module_names(package)]


def declared(module: str, name: str) -> list[Any]:
    """The value of `name` in each package's module of this name. No other package is imported."""
    packages = sorted(path.parent.name for path in Path(__file__).parent.glob(f"*/{module}.py"))
    modules = (importlib.import_module(f"munin_py.{package}.{module}") for package in packages)
    return [getattr(found, name) for found in modules]
