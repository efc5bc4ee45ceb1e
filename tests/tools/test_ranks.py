"""Training under mpirun, with all the ranks on this machine."""

import json
import math
import os
import pwd
import shlex
import shutil
import signal
import subprocess
import unittest

from harness import USAGE, WENGERT, ToolTest
from tensor_files import npy, read_safetensors, write_stripes

RANK = "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"
LAUNCHERS = [
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
]
PATIENCE = 240  # seconds, after which a job counts as hung
ENDLESS = "--data data --model two-layer --hidden 4 --lr 1e-6 --batch-size 6 --save model"
ENDLESS += " --epochs 1000000"


def as_ordinary_user():
    """mpirun is not for root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class LauncherTest(ToolTest):
    def test_a_build_without_mpi_does_not_train_once_for_each_rank(self):
        self.command = os.environ["WENGERT_BARE"]
        words = ["train", "--data", write_stripes(self.folder), "--epochs", "1", "--save", "model"]
        plain = self.env
        for size, rank in LAUNCHERS:
            for number in "01":
                self.env = {**plain, size: "2", rank: number}
                self.assert_refused(words, "2 ranks", "without MPI")
        for launcher in [{"PMI_PORT": "localhost:1", "PMI_ID": "1"}, {"PMIX_RANK": "0"}]:
            self.env = plain | launcher
            self.assert_refused(words, "several ranks", "without MPI")
        self.assertFalse((self.folder / "model").exists())
        for alone in [
            {"PMI_SIZE": "1", "PMI_RANK": "0", "SLURM_STEP_NUM_TASKS": "2"},
            {"SLURM_NTASKS": "2", "SLURM_PROCID": "0"},  # a batch script, without srun
        ]:
            self.env = plain | alone
            self.assertIn("acc_test", self.wengert(*words, "--force").stdout)

    def test_help_needs_no_other_rank(self):
        plain = self.env
        for size, rank in LAUNCHERS:
            self.env = {**plain, size: "2", rank: "1"}
            self.assertIn("Usage: wengert train", self.wengert("train", "--help").stdout)


@unittest.skipUnless(os.environ["WENGERT_HAS_MPI"] and shutil.which("mpirun"), "needs MPI")
class RanksTest(ToolTest):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o777)
        self.addCleanup(os.umask, os.umask(0o022))
        shutil.copy(WENGERT, self.folder / "wengert")
        write_stripes(self.folder / "data")
        self.file = self.folder / "model"
        self.env |= {
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "ASAN_OPTIONS": "detect_leaks=0",  # MPI frees little of its own
            # More ranks than cores, and no network but loopback.
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
            "OMPI_MCA_mpi_yield_when_idle": "1",
            "OMPI_MCA_odls_base_sigkill_timeout": "0",
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,vader",
            "OMPI_MCA_oob_tcp_if_include": "lo",
            "HYDRA_IFACE": "lo",
            "UCX_TLS": "self,sm",
            "FI_PROVIDER": "shm",
        }

    def launch(self, ranks, flags):
        """The flags pass through a shell, so they can differ by RANK."""
        script = f"echo $$ >pid{RANK} && exec ./wengert train {flags}"
        job = subprocess.Popen(
            ["mpirun", "-n", str(ranks), "sh", "-c", script],
            cwd=self.folder,
            env=self.env,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **as_ordinary_user(),
        )
        self.addCleanup(job.__exit__, None, None, None)
        self.addCleanup(job.terminate)
        return job

    def train(self, ranks, flags):
        """Returns stdout and stderr."""
        if ranks == 1:
            result = self.wengert("train", *shlex.split(flags))
            return result.stdout, result.stderr
        job = self.launch(ranks, flags)
        output = job.communicate(timeout=PATIENCE)
        self.assertEqual(job.returncode, 0, output)
        return output

    def assert_job_fails(self, flags, pattern, status=1):
        job = self.launch(3, flags)
        errors = job.communicate(timeout=PATIENCE)[1]
        self.assertEqual((job.returncode, errors.count("wengert: ")), (status, 1), errors)
        self.assertRegex(errors, pattern)

    def outcome(self, ranks, flags):
        """The loss of each step, if an epoch has at most 16; the weights; and the JSON."""
        result = json.loads(
            self.train(ranks, f"--data data --json --save model --force {flags}")[0]
        )
        metadata, tensors = read_safetensors(self.file)
        losses = [float(number) for number in metadata["curve"].split()[1::2]]
        return losses, tensors["fc1.weight"][2], result

    def test_whitening_and_muon(self):
        flags = "--model mlp-whitened --no-batch-norm --hidden 8 --batch-size 24 --epochs 2"
        self.assert_follows(self.outcome(2, flags), self.outcome(1, flags))

    def assert_follows(self, together, alone):
        for found, expected in zip(together[:2], alone[:2], strict=True):
            error = max(abs(a - b) for a, b in zip(found, expected, strict=True))
            self.assertLess(error, 1e-5 * max(map(abs, expected)))
        for found, expected in zip(together[2]["epochs"], alone[2]["epochs"], strict=True):
            for key, value in expected.items():
                self.assertAlmostEqual(found[key], value, delta=1e-5, msg=key)
        self.assertEqual(together[2]["acc_test"], alone[2]["acc_test"])

    def test_two_and_three_ranks_follow_one_process_for_100_steps(self):
        flags = "--model two-layer --hidden 16 --lr 2e-4 --reg 0.1 --batch-size 7 --epochs 10"
        alone = self.outcome(1, flags)
        self.assertEqual(len(alone[0]), 100)
        self.assertLess(alone[0][-1], alone[0][0] / 2)
        self.assert_follows(self.outcome(2, flags), alone)
        self.assert_follows(self.outcome(3, flags), alone)
        self.assert_follows(self.outcome(2, flags + " --eager"), alone)

    def test_ranks_round_to_bfloat16_as_one_process_does(self):
        flags = "--model two-layer --hidden 16 --init-scale 0.03 --batch-size 64 --epochs 1"
        exact = self.outcome(1, flags)[0][0]
        flags += " --precision bfloat16"
        alone = self.outcome(1, flags)[0][0]
        for mode in "", " --eager":
            together = self.outcome(2, flags + mode)[0][0]
            self.assertLess(abs(together - alone), abs(exact - alone) / 10)

    def test_each_rank_has_its_own_dropout_masks(self):
        """A unit's weights stay 0 if both samples drop it: a quarter, or with one mask a half."""
        flags = "--model two-layer --hidden 1000 --activation sigmoid --init-scale 0"
        flags += " --dropout 0.5 --train-size 2"
        self.outcome(2, f"{flags} --epochs 1")
        weights = read_safetensors(self.file)[1]["fc2.weight"][2]
        self.assertAlmostEqual(weights.count(0) / len(weights), 0.25, delta=0.06)

    def test_a_search_with_the_switches_ends_as_a_resumed_run_does(self):
        flags = "--model two-layer --hidden 8 --batch-norm --dropout 0.2"
        flags += " --train-size 64 --batch-size 32"
        result = self.outcome(2, f"{flags} --epochs 4 --lr 1e30,0.1 --report page")[2]
        self.assertEqual([x["status"] for x in result["search"]], ["finished", "diverged"])
        searched = self.file.read_bytes()
        self.outcome(2, f"{flags} --epochs 2 --lr 0.1")
        self.train(2, "--resume model --epochs 4")
        self.assertEqual(self.file.read_bytes(), searched)

    def test_flips_shifts_and_a_last_batch_too_small_for_all(self):
        flags = "--model mlp --hidden none --batch-size 10 --epochs 3"  # 7 x 10 + 2 images
        self.assert_follows(self.outcome(3, flags), self.outcome(1, flags))

    def test_the_log_and_the_report_are_written_once_and_judge_the_saved_model(self):
        flags = "--data data --model mlp --hidden 4 --batch-size 69 --epochs 2"  # 3 are left
        log, notes = self.train(3, f"{flags} --save model --report report{RANK}")
        self.assertRegex(log, r"\A\(Epoch 1 / 2\).*\n\(Epoch 2 / 2\).*\nacc_test:.*\n\Z")
        self.assertRegex(notes, r"\ANumPy.*\nnet.*, ranks 3, .* 2,404 bytes.*\n\Z")
        self.assertEqual([file.name for file in self.folder.glob("report*")], ["report0"])

        # The last 18 images validate. Their loss tells whose running statistics scored them.
        validation = self.folder / "validation.npy"
        samples = (self.folder / "data/x_train.npy").read_bytes()[-18 * 144 :]
        validation.write_bytes(npy([18, 144], samples, "|u1"))
        answers = json.loads(self.wengert("predict", "model", validation, "--json").stdout)
        logs = [[math.log(p) for p in answer["probabilities"]] for answer in answers["predictions"]]
        loss = -sum(0.9 * row[i % 3] + 0.1 * sum(row) / 3 for i, row in enumerate(logs)) / 18
        saved = float(read_safetensors(self.file)[0]["history"].split()[-2])
        self.assertAlmostEqual(saved, loss, delta=1e-5)

    def signal_rank(self, job, rank, number):
        while not job.stdout.readline().startswith("(Epoch"):
            self.assertIsNone(job.poll())
        os.kill(int((self.folder / f"pid{rank}").read_text()), number)
        errors = job.communicate(timeout=PATIENCE)[1]
        self.assertNotEqual(job.returncode, 0)
        return errors

    def assert_resumes_to_the_same_bytes(self, flags, per_epoch):
        steps = int(read_safetensors(self.file)[0]["progress"].split()[0])
        epochs = f" --epochs {steps // per_epoch + 1}"
        self.train(2, "--resume model" + epochs)
        self.train(2, flags + epochs + " --save unbroken")
        self.assertEqual(self.file.read_bytes(), (self.folder / "unbroken").read_bytes())

    def test_a_signal_to_one_rank_stops_them_all_and_saves(self):
        flags = f"{ENDLESS} --model mlp --batch-size 32 --warmup 0 --schedule flat"
        errors = self.signal_rank(self.launch(2, flags), 1, signal.SIGINT)
        self.assertEqual(errors.count("Saved at iteration"), 1, errors)
        self.assert_resumes_to_the_same_bytes(flags, 3)

    def test_a_killed_rank_ends_the_job_and_leaves_the_last_save_whole(self):
        self.signal_rank(self.launch(2, ENDLESS), 1, signal.SIGKILL)
        self.assert_resumes_to_the_same_bytes(ENDLESS, 12)

    def test_an_error_on_any_rank_is_told_once(self):
        for rank in "01":
            write_stripes(self.folder / f"data{rank}")
        self.assert_job_fails("--epochs x", "wengert: --epochs must be", USAGE)
        self.assert_job_fails(f"--data data{RANK}", "rank 2, on .*: cannot open data2")
        self.assert_job_fails("--data data --save nowhere/model", "wengert: cannot write")
        self.assert_job_fails("--data data --lr 1e9 --batch-size 9", "wengert: the loss diverged")

    def test_batch_norm_is_not_spread_too_thin(self):
        self.assert_job_fails("--data data --model mlp --batch-size 47", "--batch-size of 48 or")

    def test_a_run_that_diverges_keeps_its_best_epoch(self):
        flags = "--data data --model two-layer --hidden 4 --lr 1e-4 --lr-decay 3"
        flags += " --epochs 99 --validation 0"
        self.assert_job_fails(f"{flags} --save model --report report", "is kept in model.best")
        self.assertIn("acc_test:1.000000", self.wengert("eval", "model.best").stdout)
        self.assertIn("The run diverged", (self.folder / "report").read_text())

    def test_a_task_that_finds_no_peer_fails(self):
        self.env |= {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "1"}
        self.assert_refused(["train", "--data", "data"], "2 ranks", "sees only one")

    def test_ranks_that_differ_are_refused(self):
        for rank, test_count in enumerate([30, 30, 31]):
            write_stripes(self.folder / f"data{rank}", test_count=test_count)
            self.train(1, f"--data data --hidden 4 --epochs {1 + rank % 2} --save model{rank}")
            (self.folder / f"model{rank}").chmod(0o644)
        self.assert_job_fails(f"--data data{RANK}", "rank 2, on .*: its data")
        self.assert_job_fails(f"--data data --seed {RANK}", "rank 1, on .*: its options")
        self.assert_job_fails(f"--resume model{RANK} --epochs 3", "rank 1, on .*another save")

    def test_ranks_divide_the_cpus_that_they_share(self):
        self.env.pop("WENGERT_THREADS", None)
        self.env["OMPI_MCA_hwloc_base_binding_policy"] = "none"
        flags = "--data data --model convnet --hidden 4 --epochs 1"
        alone = int(self.train(1, flags)[1].split("threads ")[1].split()[0])
        self.assertIn(f"threads {max(1, alone // 2)},", self.train(2, flags)[1])
