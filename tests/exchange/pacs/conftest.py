from tests.exchange.pacs.peers import orthanc
from tests.formats.making import cli

__all__ = ["cli", "orthanc"]
