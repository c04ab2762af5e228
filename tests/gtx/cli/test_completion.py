import os
import subprocess
from pathlib import Path

import pytest

from tests.support import GTX


def test_installed_completion_offers_commands_and_options_in_bash(tmp_path):
    path = f"{Path(GTX).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"HOME": str(tmp_path), "SHELL": "/bin/bash", "PATH": path}
    (tmp_path / ".bashrc").write_text("KEPT=yes")
    for _ in range(2):
        subprocess.run([GTX, "--install-completion"], env=environment, check=True)
    assert (tmp_path / ".bashrc").read_text().count("_GTX_COMPLETE") == 1

    def offered(line):
        words = f"COMP_WORDS=({line}); COMP_CWORD={len(line.split()) - 1}"
        script = f'source ~/.bashrc; {words}; _gtx_completion gtx; echo $KEPT "${{COMPREPLY[@]}}"'
        return subprocess.check_output(["bash", "-c", script], env=environment, text=True).split()

    assert offered("gtx fe") == ["yes", "fetch", "features"]
    assert offered("gtx cascade train --me") == ["yes", "--method"]


@pytest.mark.parametrize("line", ["gtx check", "gtx fetch --addresses", "gtx sql", "gtx --store"])
def test_the_shell_is_told_to_complete_files(line):
    words = {"COMP_WORDS": f"{line} acc", "COMP_CWORD": str(len(line.split()))}
    environment = os.environ | words | {"_GTX_COMPLETE": "bash_complete"}
    assert subprocess.check_output([GTX], env=environment, text=True) == "file,acc\n"
