apiVersion: toolcell.dev/v1alpha1
kind: Tool
metadata:
  name: shell
spec:
  type: Interpreter
  description: >-
    Runs a POSIX shell script, for work on text and files. The shell is BusyBox sh, not bash, with awk, sed, grep,
    sort, find, tar and the other usual commands. Only the working directory and /tmp are for writing, and files that
    the script saves in the working directory are returned. Each call starts afresh, with no files of an earlier one.
    There is no network, no root and no package manager. A call has 30 seconds and 256 MiB.
  sandbox:
    image: toolcell.local/busybox:dev # on your own cluster: busybox:1.37
    command: [sh]
    scriptName: main.sh
