import tarfile

from tests.support.paths import FIXTURES


def unpack(archive_name, folder):
    with tarfile.open(FIXTURES / archive_name) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def version_2(name, file="recording.tracecp"):
    """See tests/recording/test_version_2.py."""
    with tarfile.open(FIXTURES / "recording" / "version-2.tar.gz") as archive:
        return archive.extractfile(f"{name}/{file}").read()
