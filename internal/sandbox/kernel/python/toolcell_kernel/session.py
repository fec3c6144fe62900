"""What both kinds of session do between cells. The runner's end is in ../../channel.go."""

from __future__ import annotations

import os

from .channel import Channel


class Session:
    def __init__(self, channel: Channel) -> None:
        """Keep the first connection for the session. channel goes on to each cell's own."""
        self._control, self._channel = channel.copy(), channel
        self.cell = 0

    def end_cell(self, wait_status: int) -> None:
        self._control.send({"ended": {"cell": self.cell, "status": wait_status}})

    def await_cell(self) -> list[int]:
        """Return the next cell's stdin, stdout, stderr and channel."""
        descriptors = self._control.receive_descriptors(4)
        if len(descriptors) != 4:
            os._exit(1)
        self.cell += 1
        # One has the number of a stream if an earlier cell closed that.
        return [_above_the_streams(descriptor) for descriptor in descriptors]

    def connect(self, descriptors: list[int]) -> None:
        *streams, channel = descriptors
        self._channel.switch_to(channel)
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)

    def leave(self) -> None:
        """Give up the means to speak for the session, and to be sent its later cells."""
        self._control.close()


def _above_the_streams(descriptor: int) -> int:
    while descriptor <= 2:
        descriptor = os.dup(descriptor)  # The low one stays open until its stream replaces it.
    return descriptor
