from trainguard.config import load_policy


def load(folder, text, mode=None):
    path = folder / "config.yaml"
    path.write_bytes(text.encode())
    return load_policy(path, mode)
