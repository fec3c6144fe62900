package kernel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// summary has a line for each display: whether it is the result, its text, and its richer form.
func (o outcome) summary() (lines []string) {
	for _, d := range o.displays {
		line := string(d.Text)
		if d.Result {
			line = "=> " + line
		}
		if d.MediaType != "" {
			line += fmt.Sprintf(" | %s %d %s", d.MediaType, d.Size, d.Data)
		}
		lines = append(lines, line)
	}
	return lines
}

// shows defines a class with the methods, and ends on an instance.
func shows(methods ...string) string {
	return "class A:\n    def __repr__(self): return 'A'\n    " + strings.Join(methods, "\n    ") + "\nA()"
}

func TestWhatACellShows(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		call
		stdout, stderrHas string
		displays          []string
	}{
		"the last expression, after the displays": {call: call{script: "display(1, 'a'); 2\n6 * 7  # the answer"}, displays: []string{"1", "'a'", "=> 42"}},
		"no None":                         {call: call{script: "print(1)"}, stdout: "1\n"},
		"nothing after a semicolon":       {call: call{script: "'é' * 2 ;  # quiet"}},
		"no expression within a block":    {call: call{script: "if True:\n    42"}},
		"a value that is false":           {call: call{script: "[]"}, displays: []string{"=> []"}},
		"a text that is not Unicode":      {call: call{script: shows(`def __repr__(self): return '\ud800'`)}, displays: []string{`=> \ud800`}},
		"a value with stdout closed":      {call: call{script: "import sys\nsys.stdout.close()\n42"}, displays: []string{"=> 42"}},
		"HTML":                            {call: call{script: shows("def _repr_html_(self): return '<b>é</b>'")}, displays: []string{"=> A | text/html 9 <b>é</b>"}},
		"an image before HTML":            {call: call{script: shows("def _repr_html_(self): return 'h'", "def _repr_png_(self): return b'png', {}")}, displays: []string{"=> A | image/png 3 png"}},
		"an image in base64":              {call: call{script: shows("def _repr_jpeg_(self): return 'anBn'")}, displays: []string{"=> A | image/jpeg 3 jpg"}},
		"JSON":                            {call: call{script: shows("def _repr_json_(self): return {'a': 1}")}, displays: []string{`=> A | application/json 8 {"a": 1}`}},
		"a bundle":                        {call: call{script: shows("def _repr_mimebundle_(self, **_): return {'text/plain': 'B', 'text/latex': '$x$'}")}, displays: []string{"=> B | text/latex 3 $x$"}},
		"a raw bundle":                    {call: call{script: "display({'text/plain': 'B', 'text/markdown': '*b*'}, raw=True)"}, displays: []string{"B | text/markdown 3 *b*"}},
		"an object that displays itself":  {call: call{script: shows("def _ipython_display_(self): display(1, 2)")}, displays: []string{"1", "2"}},
		"a form that is None or a number": {call: call{script: shows("def _repr_png_(self): pass", "def _repr_html_(self): return 7")}, displays: []string{"=> A"}},
		"a class, without its methods":    {call: call{script: "class A:\n    def _repr_html_(self): return 'h'\nA"}, displays: []string{"=> <class '__main__.A'>"}},
		"an object with every attribute":  {call: call{script: shows("def __getattr__(self, name): return lambda **_: 'x'")}, displays: []string{"=> A"}},
		"a _repr_html_ that raises": {
			call: call{script: shows("def _repr_html_(self): 1 / 0")}, displays: []string{"=> A"}, stderrHas: "A._repr_html_ failed, so that form is not shown: ZeroDivisionError",
		},
		"a form that does not fit": {call: call{script: shows("def _repr_png_(self): return bytes(2000)"), outputBytes: 1000}, displays: []string{"=> A | image/png 2000 "}},
		"IPython's display": {
			call:     call{script: "from IPython.display import display\ndisplay(1)", files: map[string]string{"IPython/__init__.py": "", "IPython/display.py": "display = print"}},
			displays: []string{"1"},
		},
		"displays of threads and forks": {
			call:     call{script: "import os, threading\nif not os.fork(): display(1)\nelse: os.wait(); t = threading.Thread(target=display, args=[2]); t.start(); t.join()\n3"},
			displays: []string{"1", "2", "=> 3"},
		},
		"a display after a restart for a variable": {call: call{script: "42", env: []string{"PYTHONHASHSEED=1"}}, displays: []string{"=> 42"}},

		"an open file, flushed though the names form a cycle": {
			call: call{script: "import sys\ndef f(): pass\nclass A:\n    def __del__(self): pass\na = A(); out = open(1, 'w', closefd=False); out.write('kept');"}, stdout: "kept",
		},
		"a warning that is blamed on the driver": {
			call: call{script: shows("def __repr__(self): __import__('warnings').warn('odd', stacklevel=2); return 'A'")}, displays: []string{"=> A"}, stderrHas: "UserWarning: odd\n",
		},
		"a command after a buffered print": {call: call{script: "import sys\nsys.stdout = open(1, 'w', closefd=False); print('a')\n!echo b"}, stdout: "a\nb\n"},
		"top-level await":                  {call: call{script: "import asyncio\nasync def f(): return 42\nx = await f()\nawait asyncio.gather(f(), f())"}, displays: []string{"=> [42, 42]"}},
		"commands": {
			call:   call{script: "!echo \"it's\" '(' {x} \\\n  more\nfor _ in 'ab':\n    !echo $A; exit 3\nprint('''\n!text''', (7\n%4))\n!echo 'x=42' >made.py\nimport made\nmade.x", env: []string{"A=a"}},
			stdout: "it's ( {x} more\na\na\n\n!text 3\n", displays: []string{"=> 42"},
		},
		"%matplotlib and %pip": {call: call{script: "%matplotlib inline\n%pip --version >version\nopen('version').read(4)"}, displays: []string{"=> 'pip '"}},
		"a pool in a cell that is not plain Python": {
			call:     call{script: "!true\nimport multiprocessing\ndef f(n): return -n\nwith multiprocessing.Pool(1) as pool: r = pool.map(f, [1])\nr"},
			displays: []string{"=> [-1]"},
		},
		"a cell that writes to the channel": {
			call:     call{script: `import os` + "\n" + `os.write(200, b'{"ready": true}\n[]\n\xff{"display": 1}\n' + b'x' * 3_000_000)` + "\n42"},
			displays: []string{"=> 42"},
		},
	}
	onEachPython(t, func(t *testing.T, python string) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				o := runInKernel(t, python, c.call)
				if o.Ending != "exit status 0" || o.err != nil || o.Stdout != c.stdout || !strings.Contains(o.stderr, c.stderrHas) || strings.Contains(o.stderr, "toolcell_kernel") {
					t.Errorf("got %s, stdout %q, stderr %q", o.Ending, o.Stdout, o.stderr)
				}
				if diff := cmp.Diff(c.displays, o.summary()); diff != "" {
					t.Error(diff)
				}
			})
		}
	})
}

func TestAnErrorShowsTheCellAndNothingOfTheDriver(t *testing.T) {
	t.Parallel()
	cases := map[string]struct{ script, name, value, line string }{
		"in a function":        {"def f():\n    return {}['a']\nf()", "KeyError", "'a'", "line 2, in f\n    return {}['a']"},
		"after a magic":        {"!true\n!true \\\n true\n1 / 0", "ZeroDivisionError", "division by zero", "line 4, in <module>\n    1 / 0"},
		"after an await":       {"import asyncio\nawait asyncio.sleep(0)\n1 / 0", "ZeroDivisionError", "division by zero", "line 3, in <module>"},
		"in a repr":            {shows("def __repr__(self): raise OSError('no')"), "OSError", "no", "line 3, in __repr__"},
		"chained past display": {"class A:\n    def __repr__(self): 1 / 0\ntry: display(A())\nexcept Exception as e: raise ValueError('b') from e", "ValueError", "b", "line 2, in __repr__"},
		"with a broken str":    {"class E(Exception):\n    def __str__(self): 1 / 0\nraise E", "E", "<exception str() failed>", "raise E"},
		"in the syntax":        {"print('never')\n!true\nx = = 1", "SyntaxError", "invalid syntax", "line 3\n    x = = 1"},
		"of another magic":     {"print('never')\n%timeit 1", "SyntaxError", "the magic %timeit is not supported", "line 2\n    %timeit 1"},
		"of a cell magic":      {"%%bash\necho it's", "SyntaxError", "the magic %%bash is not supported", "line 1"},
		"of input":             {"input()", "EOFError", "EOF when reading a line", "input()"},
	}
	onEachPython(t, func(t *testing.T, python string) {
		for name, c := range cases {
			t.Run(name, func(t *testing.T) {
				o := runInKernel(t, python, call{script: c.script})
				if o.Ending != "exit status 1" || o.Stdout != "" || o.err == nil {
					t.Fatalf("got %+v", o)
				}
				traceback := o.err.Traceback
				if o.err.Name != c.name || !strings.HasPrefix(o.err.Value, c.value) || !strings.Contains(traceback, c.line) || o.stderr != traceback {
					t.Errorf("got %+v, and stderr %q", o.err, o.stderr)
				}
				if strings.Count(traceback, `File "`) != strings.Count(traceback, `File "/work/main.py"`) {
					t.Errorf("a frame is not the cell's:\n%s", traceback)
				}
			})
		}
	})
}

func TestAFailedPreloadNamesItsCause(t *testing.T) {
	t.Parallel()
	onEachPython(t, func(t *testing.T, python string) {
		o := runInKernel(t, python, call{preload: []string{"json", "nowhere.deep"}})
		if o.Ending != "exit status 1" || o.err == nil || o.err.Value != "No module named 'nowhere'" {
			t.Errorf("got %+v, %+v", o, o.err)
		}
	})
}

func TestHugeAndManyDisplaysAreBounded(t *testing.T) {
	t.Parallel()
	onEachPython(t, func(t *testing.T, python string) {
		const huge = 100_000_000
		for _, character := range []string{"x", "é"} {
			o := runInKernel(t, python, call{script: fmt.Sprintf("text = %q * %d\n", character, huge) + shows("def __repr__(self): return text", "_repr_html_ = __repr__")})
			if len(o.displays) != 1 {
				t.Fatalf("got %d displays, and stderr %q", len(o.displays), o.stderr)
			}
			if d := o.displays[0]; !d.Truncated || d.Bytes() > 256<<10 || d.Size != huge || !strings.HasSuffix(string(d.Text), character) {
				t.Errorf("got %d bytes, truncated %v, size %d", d.Bytes(), d.Truncated, d.Size)
			}
			if o.peakMemory > huge*3/2 {
				t.Errorf("the driver took %d bytes, so it copied the text", o.peakMemory)
			}
		}

		o := runInKernel(t, python, call{script: "display('x' * 2_000_000)\ndisplay({'text/plain': 'plot', 'image/png': b'png'}, raw=True)"})
		if got := o.summary(); len(got) != 2 || got[1] != "plot | image/png 3 png" {
			t.Errorf("after a long text, got %.100q", got)
		}

		o = runInKernel(t, python, call{script: "for n in range(1000): display(n)\n'last'"})
		if got := o.summary(); o.shown != 1001 || len(got) != 101 || got[99] != "99" || got[100] != "=> 'last'" {
			t.Errorf("of %d displays, got %q", o.shown, got)
		}
	})
}
