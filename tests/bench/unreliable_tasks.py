"""Tasks that fail in each way that a peer can."""

import os
import time


def start():
    pass


def pid():
    return os.getpid()


def fail(message):
    raise RuntimeError(message)


def crash():
    os._exit(3)


def hang():
    time.sleep(600)
