"""No program or module of the build loads a library from the current directory."""

import subprocess

from harness import BUILD, PROGRAM, TUNED, Case


class RunPaths(Case):
    def test_every_entry_is_absolute_or_relative_to_the_file(self):
        modules = [
            *BUILD.glob("parquet/libkeysieve_parquet.so"),
            *BUILD.glob("python/keysieve/*.so"),
        ]
        for path in PROGRAM, TUNED, *modules:
            run_path = subprocess.check_output(
                ["patchelf", "--print-rpath", path], text=True
            ).strip()
            for entry in run_path.split(":") if run_path else ():
                self.assertRegex(entry, r"^(/|\$ORIGIN)", path)
