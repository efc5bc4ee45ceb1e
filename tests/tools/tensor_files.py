"""Writes and reads .npy, safetensors and PNG with the standard library alone."""

import json
import math
import random
import struct
import zlib

NPY_CODES = {"|u1": "B", "<i8": "q", "<i4": "i", "<f4": "f", "<f8": "d"}
SAFETENSORS_CODES = {"F32": "f", "F64": "d", "I64": "q"}


def npy(shape, numbers, descr="<f4"):
    header = repr({"descr": descr, "fortran_order": False, "shape": tuple(shape)}).encode() + b"\n"
    body = struct.pack(f"<{len(numbers)}{NPY_CODES[descr]}", *numbers)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + body


def stripes(count, shape, seed):
    """Channels-first images in noise: 0 is plain, 1 has bright rows, and 2 bright columns."""
    noise = random.Random(seed)
    labels = [i % 3 for i in range(count)]
    width, area = shape[-1], math.prod(shape[-2:])
    pixels = [
        noise.randrange(60) + 180 * [0, i % area // width % 2, i % width % 2][label]
        for label in labels
        for i in range(math.prod(shape))
    ]
    return pixels, labels


def channels_last(pixels, shape=(3, 6, 8)):
    """The same channels-first images, with their channels last."""
    size, area = math.prod(shape), math.prod(shape[1:])
    starts = range(0, len(pixels), size)
    return [
        x for start in starts for i in range(area) for x in pixels[start + i : start + size : area]
    ]


def write_arrays(folder, part, shape, samples, labels, descr="<f4"):
    """`samples` holds the numbers of them all, and `shape` is that of one."""
    folder.mkdir(exist_ok=True)
    (folder / f"x_{part}.npy").write_bytes(npy([len(labels), *shape], samples, descr))
    (folder / f"y_{part}.npy").write_bytes(npy([len(labels)], labels, "<i8"))
    return folder


def write_stripes(folder, count=90, shape=(3, 6, 8), test_count=30):
    folder.mkdir(exist_ok=True)
    for part, size in [("train", count), ("test", test_count)]:
        if size:
            write_arrays(folder, part, shape, *stripes(size, shape, part), "|u1")
    return folder


def read_safetensors(file):
    """The metadata, and {name: (dtype, shape, numbers)}."""
    contents = file.read_bytes()
    start = 8 + int.from_bytes(contents[:8], "little")
    header = json.loads(contents[8:start])
    metadata, tensors = header.pop("__metadata__"), {}
    for name, entry in header.items():
        layout = f"<{math.prod(entry['shape'])}{SAFETENSORS_CODES[entry['dtype']]}"
        numbers = struct.unpack_from(layout, contents, start + entry["data_offsets"][0])
        tensors[name] = (entry["dtype"], entry["shape"], list(numbers))
    return metadata, tensors


def write_safetensors(file, metadata, tensors):
    header, body = {"__metadata__": metadata}, b""
    for name, (dtype, shape, numbers) in tensors.items():
        data = struct.pack(f"<{len(numbers)}{SAFETENSORS_CODES[dtype]}", *numbers)
        offsets = [len(body), len(body) + len(data)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        body += data
    text = json.dumps(header).encode()
    file.write_bytes(struct.pack("<Q", len(text)) + text + body)


def png(rows):
    """Each row is a list of (red, green, blue)."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", len(rows[0]), len(rows), 8, 2, 0, 0, 0)
    lines = b"".join(b"\0" + b"".join(map(bytes, row)) for row in rows)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def write_flats(file):
    """A table with numbers, gaps and categories. Its price or its kind may be the target."""
    lines = ["area,floor,town,kind,price"]
    for i in range(60):
        area, town = 30 + i * 37 % 71, ["Ely", "Wells", "Ripon"][i % 3]
        floor = "" if i % 11 == 0 else i % 5
        kind = "large" if area + 10 * (i % 3) > 75 else "small"
        lines.append(f"{area},{floor},{town},{kind},{2.5 * area + 20 * (i % 3) + i % 7}")
    file.write_text("\n".join(lines) + "\n")
