"""Jobs on data in memory."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Literal, Unpack

from . import _core, _options
from ._frames import KeyColumns
from ._keys import Keys, Mask, lend
from ._options import spell

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def duplicated(data: Keys, **options: Unpack[_options.Duplicated]) -> Mask:
    """True for each row that `dedup` would remove. A stream is read once."""
    spelled = spell(options, _options.Duplicated)
    mask, warning = _core.duplicated(lend(data, KeyColumns(options)), spelled)
    if warning:
        warnings.warn(warning, stacklevel=2)
    return mask.view(bool)


def digests(
    keys: Keys, hash: Literal["md5", "sha1", "sha256"] = "md5", **options: Unpack[_options.Machine]
) -> NDArray[np.uint8]:
    """A row of bytes for each key, which are zeros for a null."""
    spelled = spell(options, _options.Machine, hash=hash)
    digested, width = _core.digests(lend(keys), spelled)
    return digested.reshape(-1, width)
