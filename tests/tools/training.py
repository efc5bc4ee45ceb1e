"""What the tests of the recipes share."""

import json

from harness import ToolTest
from tensor_files import read_safetensors, write_stripes


class StripesTest(ToolTest):
    """Trains on small striped images."""

    def setUp(self):
        super().setUp()
        write_stripes(self.folder)

    def train(self, flags):
        words = ["train", "--data", ".", "--json", "--save", "model", "--force", *flags.split()]
        return json.loads(self.wengert(*words).stdout)

    def tensors(self, flags):
        self.train(flags)
        return read_safetensors(self.folder / "model")[1]
