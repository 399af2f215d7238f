import tarfile

from tests.support.paths import FIXTURES


def unpack(archive_name, folder):
    with tarfile.open(FIXTURES / archive_name) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder
