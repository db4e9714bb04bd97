"""Convert the plain data of earlier format versions, one version at a time.

Migrations use the keys and constants of the files and import no estimator code, so an old file
keeps its meaning when a class is renamed or the model changes.
"""

from typing import Any

from fdmean.serialization.migrations.version_1 import migrate_version_1
from fdmean.serialization.migrations.version_2 import migrate_version_2

_MIGRATIONS = (migrate_version_1, migrate_version_2)


def migrate_state(plain_state: Any, version: int) -> Any:
    """Return `plain_state`, which was saved in format `version`, in the current format."""
    for migrate in _MIGRATIONS[version - 1 :]:
        plain_state = migrate(plain_state)
    return plain_state
