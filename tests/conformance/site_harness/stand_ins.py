"""Makes what a site needs and its public tree lacks: private files, web pages and packages."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .description import Site

SERVICE = "[Service]\nExecStart=/bin/sleep infinity\nExecReload=/bin/true\n[Install]\nWantedBy=multi-user.target\n"


def run(*argv: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, argv))[:200]} failed: {(done.stdout + done.stderr)[-1500:]}")
    return done.stdout


def write(path: Path, content: Any) -> None:
    """A table is written as JSON, which is also YAML."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))


def write_files(site: Site, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for names, content in site.files.items():
        for name in names.split():
            write(folder / name, content)


def build_package(wanted: str, folder: Path) -> Path:
    """`NAME[=VERSION] [FILE...]`: a Debian package of empty files. One that ends in `.service` is an idle unit."""
    package, *files = wanted.split()
    name, _, version = package.partition("=")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, name)
        write(root / "DEBIAN/control", f"Package: {name}\nVersion: {version or '1.0'}\nArchitecture: all\n"
                                       "Maintainer: Nobody <nobody@example.com>\nDescription: A stand-in\n")
        for file in files:
            write(root / file.lstrip("/"), SERVICE if file.endswith(".service") else "")
        run("dpkg-deb", "-Znone", "--build", root, folder / f"{name}.deb")
    return folder / f"{name}.deb"


def offer_packages(site: Site, host_root: Path) -> None:
    """Add the site's empty packages to the repository that the lab's hosts carry."""
    repository = host_root / "srv/apt"
    (repository / "stand-ins").mkdir()
    for wanted in site.empty_packages:
        build_package(wanted, repository / "stand-ins")
    with (repository / "Packages").open("a") as index:
        index.write(run("apt-ftparchive", "packages", "stand-ins", cwd=repository))


def web_hosts(site: Site) -> list[str]:
    return sorted({pattern.partition("/")[0] for patterns in site.web for pattern in patterns.split()})


def write_web(site: Site, tree: Path, folder: Path) -> None:
    """Fill the folder that web.py serves. The authority is kept, so that hosts have the same /etc on every run."""
    folder.mkdir(parents=True, exist_ok=True)
    certify = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "3650"]
    if not (folder / "ca.pem").exists():
        run(*certify, "-subj", "/CN=Lab authority", "-addext", "keyUsage=keyCertSign", "-keyout", "ca-key.pem",
            "-out", "ca.pem", cwd=folder)
    names = ",".join(f"DNS:{host}" for host in ["controller.test", *web_hosts(site)])
    run(*certify, "-subj", "/CN=controller.test", "-CA", "ca.pem", "-CAkey", "ca-key.pem", "-addext", f"subjectAltName={names}",
        "-addext", "basicConstraints=CA:FALSE", "-keyout", "key.pem", "-out", "cert.pem", cwd=folder)
    pages = {}
    for number, (patterns, page) in enumerate(site.web.items()):
        match page:
            case {"from_tree": path}:
                file = tree / path
            case {"package": wanted}:
                file = build_package(wanted, folder)
            case _:
                write(file := folder / f"page{number}", page)
        pages |= dict.fromkeys(patterns.split(), str(file))
    write(folder / "pages.json", pages)
