"""Runs a speechseg subcommand on a Ray cluster, one task per shard: ray_shards.py SHARD_COUNT vad CORPUS --out-dir DIR

Every node needs `speechseg` and the same file system. Without a cluster, Ray starts one on this machine.
"""

import os
import subprocess
import sys

import ray


def run_shard(arguments: list[str], shard: str, working_directory: str) -> subprocess.CompletedProcess[str]:
    # With --skip-existing, a task that Ray retries resumes where it stopped.
    command = ["speechseg", *arguments, "--shard", shard, "--jobs", "1", "--skip-existing"]
    return subprocess.run(command, cwd=working_directory, stderr=subprocess.PIPE, text=True, check=False)


def main(shard_count: int, arguments: list[str]) -> int:
    ray.init()
    task = ray.remote(run_shard)
    shards = [f"{number}/{shard_count}" for number in range(1, shard_count + 1)]
    results = ray.get([task.remote(arguments, shard, os.getcwd()) for shard in shards])
    sys.stderr.writelines(result.stderr for result in results)
    return 1 if any(result.returncode != 0 for result in results) else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
