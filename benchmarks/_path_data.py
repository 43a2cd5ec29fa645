"""streams.py imports these from here."""

from _shared import datasets as datasets
from _shared import make_parser as make_parser
