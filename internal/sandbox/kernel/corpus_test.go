package kernel_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAScriptDoesInAKernelWhatItDoesInPlainPython(t *testing.T) {
	t.Parallel()
	onEachPython(t, func(t *testing.T, python string) {
		for name, c := range corpus {
			t.Run(name, func(t *testing.T) {
				plain, inKernel := runPlain(t, python, c), runInKernel(t, python, c)
				// A script that failed by mistake would fail alike on both sides, and show nothing.
				if want := endings[name]; plain.Ending != want && (want != "" || plain.Ending != "exit status 0") {
					t.Fatalf("in plain Python it ends with %s:\n%s", plain.Ending, plain.stderr)
				}
				if diff := cmp.Diff(plain.effects, inKernel.effects); diff != "" {
					t.Errorf("-plain +kernel:\n%s\nstderr: %s", diff, inKernel.stderr)
				}
			})
		}
	})
}

// endings has the scripts that do not exit with 0.
var endings = map[string]string{
	"an exception": "exit status 1", "a syntax error": "exit status 1", "a NUL": "exit status 1", "input without stdin": "exit status 1",
	"exit with a number": "exit status 3", "exit with a large number": "exit status 1", "exit with a negative number": "exit status 254",
	"exit with a message": "exit status 1", "exit in a cell that has an open file": "exit status 4", "os._exit": "exit status 5",
	"an exception hook": "exit status 1", "printing to a closed stdout": "exit status 1", "a stdout that cannot be flushed": "exit status 120",
	"an interrupt": "signal: interrupt", "a segfault": "signal: segmentation fault", "endless recursion": "exit status 1",
	"a relative import": "exit status 1", "return outside a function": "exit status 1",
}

const squares = `
import multiprocessing
def square(n): return n * n
if __name__ == "__main__":
    with multiprocessing.get_context(METHOD).Pool(2) as pool: print(pool.map(square, range(5)))
`

var corpus = map[string]call{
	"nothing":                     {},
	"a last expression":           {script: "print(1)\n[6 * 7]"},
	"a last call that prints":     {script: "import sys\nsys.stdout.write('x')"},
	"the names of a script":       {script: "'''Its doc.'''\nprint(sorted(globals()), __name__, __file__, __doc__, __spec__, __package__, type(__loader__), __builtins__)"},
	"arguments":                   {script: "import sys\nprint(sys.argv, getattr(sys, 'orig_argv', [0])[1:])", args: []string{"-x", "", "é $HOME", "preload"}},
	"argparse":                    {script: "import argparse\np = argparse.ArgumentParser(); p.add_argument('-n', type=int)\nprint(p.prog, p.parse_args())", args: []string{"-n", "3"}},
	"the path":                    {script: "import sys\nprint(sys.path, sys.flags, sys.dont_write_bytecode)"},
	"stdin as text":               {script: "import sys\nprint(input(), sys.stdin.read())", stdin: "größe\r\nrest"},
	"stdin in a subprocess":       {script: "import subprocess\nsubprocess.run(['wc', '-c'])", stdin: "12345"},
	"variables":                   {script: "import os\nprint(sorted(k for k in os.environ), os.environ['A']); os.system('echo \"$A\"')", env: []string{"A=é=b c"}},
	"a time zone":                 {script: "import time\nprint(time.localtime(0).tm_hour)", env: []string{"TZ=XXX-3"}},
	"a hash seed":                 {script: "import sys\nprint(hash('a'), sys.argv)", env: []string{"PYTHONHASHSEED=7"}, args: []string{"x"}},
	"PYTHONPATH":                  {script: "import extra", env: []string{"PYTHONPATH=lib"}, files: map[string]string{"lib/extra.py": "print('extra')"}},
	"a module of the call":        {script: "import helper, pack.part", files: map[string]string{"helper.py": "print(__name__)", "pack/part.py": "print(__name__)"}},
	"a file named as a module":    {script: "import json, csv", files: map[string]string{"json.py": "print('mine')", "csv/__init__.py": "print('also')"}, preload: []string{"csv"}},
	"a folder named as one":       {script: "import json\nprint(json.dumps(open('json/a').read()))", files: map[string]string{"json/a": "data"}},
	"its own source":              {script: "import inspect\ndef f():\n    return 1\nprint(inspect.getsource(f), open(__file__).read())"},
	"descriptors":                 {script: "import os\nprint([os.open('/dev/null', 0) for _ in range(6)]); os.system('ls /proc/self/fd')"},
	"closing every descriptor":    {script: "import os\nos.closerange(3, 1024)\nf = open('a', 'w'); os.dup2(f.fileno(), 200); f.write('mine')\n42"},
	"a declared encoding":         {script: "# coding: latin-1\nprint('\xe9')"},
	"a future import":             {script: "from __future__ import annotations\nx: Missing = 1\ndef f(a: Missing): pass\nprint(f.__annotations__)"},
	"no future import":            {script: "def f(a: int): pass\nprint(f.__annotations__)"},
	"lines that look like magics": {script: "print('''\n!ls\n%time\n''', (7\n%4), 1 \\\n!= 2)"},

	"output from C":                   {script: "import ctypes\nprint('a'); ctypes.CDLL(None).puts(b'b'); print('c')"},
	"a file that C leaves open":       {script: "import ctypes\nc = ctypes.CDLL(None); c.fopen.restype = ctypes.c_void_p\nc.fputs(b'data', ctypes.c_void_p(c.fopen(b'a', b'w')))"},
	"a file left open":                {script: "f = open('a', 'w'); f.write('text')\ng = open('b', 'wb'); g.write(b'bytes')"},
	"an archive left open":            {script: "import zipfile\nf = zipfile.ZipFile('a.zip', 'w'); f.writestr(zipfile.ZipInfo('a'), 'data')"},
	"a temporary file left open":      {script: "import tempfile\nf = tempfile.NamedTemporaryFile(dir='.')"},
	"a file that a preload holds":     {script: "import csv\ncsv.kept = open('a', 'w'); csv.kept.write('text')", preload: []string{"csv"}},
	"a finalizer":                     {script: "NAME = 'gone'\nclass A:\n    def __del__(self): print(NAME)\na = A()"},
	"a generator left waiting":        {script: "def g():\n    try: yield\n    finally: print('closed')\nkept = g(); next(kept)"},
	"a thread that outlasts it":       {script: "import threading\ndef late():\n    threading.main_thread().join(); print('late')\nthreading.Thread(target=late).start(); print('early')"},
	"a daemon thread":                 {script: "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()"},
	"an executor left running":        {script: "import concurrent.futures as f\nf.ThreadPoolExecutor().submit(print, 'done')", preload: []string{"concurrent.futures.thread"}},
	"exit handlers":                   {script: "import atexit, weakref\natexit.register(print, 1); atexit.register(print, 2)\nweakref.finalize(atexit, print, 3)"},
	"logging to a file":               {script: "import logging\nlogging.basicConfig(filename='log'); logging.error('x')", preload: []string{"logging"}},
	"asyncio.run":                     {script: "import asyncio\nasync def f(): return 42\nprint(asyncio.run(f()))"},
	"pickling its own things":         {script: "import pickle\nclass A: pass\ndef f(): pass\nprint(type(pickle.loads(pickle.dumps(A()))), pickle.loads(pickle.dumps(f)) is f)"},
	"dataclasses and type hints":      {script: "import dataclasses, typing\n@dataclasses.dataclass\nclass A:\n    b: 'A'\nprint(A(1), typing.get_type_hints(A))"},
	"a pool by default":               {script: "METHOD = None" + squares, preload: []string{"multiprocessing"}},
	"a pool by fork":                  {script: "METHOD = 'fork'" + squares},
	"a pool by spawn":                 {script: "METHOD = 'spawn'" + squares},
	"a pool by forkserver":            {script: "METHOD = 'forkserver'" + squares},
	"a fork that runs to the end":     {script: "import os\npid = os.fork()\nif pid: print(os.wait()[1])\nprint(bool(pid))"},
	"unittest":                        {script: "import unittest\nclass T(unittest.TestCase):\n    def test(self): print('ran')\nunittest.main()"},
	"doctest":                         {script: "import doctest\ndef f():\n    '''\n    >>> 6 * 7\n    42\n    '''\nprint(tuple(doctest.testmod()))"},
	"a caught traceback":              {script: "import traceback\ntry: 1 / 0\nexcept Exception: print(traceback.format_exc())"},
	"a replaced stdout":               {script: "import sys, io\nprint('a'); sys.stdout = io.StringIO(); print('b')\n42"},
	"a stdout that is a file":         {script: "import sys\nsys.stdout = open('out', 'w'); print('b')"},
	"a stdout with a buffer":          {script: "import sys, io\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer); print('b')"},
	"no stdout":                       {script: "import sys\nsys.stdout = sys.stderr = None\n42"},
	"a closed stdout":                 {script: "import sys\nprint('a'); sys.stdout.close()\n42"},
	"printing to a closed stdout":     {script: "import sys\nsys.stdout.close(); sys.stderr.close(); print('a')"},
	"a stdout that cannot be flushed": {script: "import sys\nsys.stdout = open('/dev/full', 'w'); print('a')"},

	"an exception":                         {script: "f = open('a', 'w'); f.write('kept'); print('before')\n{}['a']"},
	"an exception hook":                    {script: "import sys\nsys.excepthook = lambda kind, e, tb: print(kind, tb.tb_lineno, tb.tb_next)\n1 / 0"},
	"a syntax error":                       {script: "print('never')\nx = ("},
	"return outside a function":            {script: "print('never')\nreturn 1"},
	"a NUL":                                {script: "x = (\x00"},
	"a relative import":                    {script: "from . import a"},
	"endless recursion":                    {script: "def f(): f()\nf()"},
	"input without stdin":                  {script: "input('name? ')"},
	"exit without a code":                  {script: "print('a'); exit()\nprint('b')"},
	"exit with a number":                   {script: "import atexit, sys\natexit.register(print, 'last'); sys.exit(3)"},
	"exit with a large number":             {script: "raise SystemExit(257)"},
	"exit with a negative number":          {script: "raise SystemExit(-2)"},
	"exit with a message":                  {script: "raise SystemExit('bad')"},
	"exit in a cell that has an open file": {script: "f = open('a', 'w'); f.write('kept'); raise SystemExit(4)"},
	"os._exit":                             {script: "import os\nf = open('a', 'w'); f.write('lost'); os._exit(5)"},
	"an interrupt":                         {script: "f = open('a', 'w'); f.write('kept')\nraise KeyboardInterrupt"},
	"a segfault":                           {script: "import ctypes\nprint('before'); ctypes.string_at(1)"},
}
