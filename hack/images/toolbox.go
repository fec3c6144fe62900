package images

import (
	"errors"
	"path"
	"path/filepath"
)

// toolbox stands for the image of a coding agent. It sets no LANG and no HOME, so that tests see what the runner
// does for an image without them.
func toolbox(shell Recipe, prefix string) (Recipe, error) {
	programs, err := programsOf(prefix,
		"bash", "coreutils", "tar", "git", "curl", "openssl", "openssh", "make", "nodejs", "openjdk", "python", "pip", "pytest",
		"gcc", "gcc_impl_linux-64", "binutils", "binutils_impl_linux-64", "ld_impl_linux-64")
	if err != nil {
		return Recipe{}, err
	}
	r, err := conda{
		name:     "toolbox",
		prefix:   prefix,
		command:  []string{"bash"},
		programs: programs,
		omit: append([]string{
			"lib/gcc", // addCompiler takes a part of it
			"*cc1obj", "*cc1objplus", "*lto1", "lib/lib*san.so*", "lib/perl5", "etc/conda", "share/cups",
			"lib/jvm/jmods", "lib/jvm/lib/src.zip", "lib/jvm/lib/fonts", "*classes_nocoops.jsa",
		}, unusedByPython...),
	}.on(shell)
	if err != nil {
		return r, err
	}
	// Busybox's own sh would run its own tar and cp, whatever PATH says.
	for _, name := range []string{"bin/sh", "bin/bash", "usr/bin/bash"} {
		r.files[name] = symlink("/usr/local/bin/bash")
	}
	r.files["usr/bin/env"] = symlink("/usr/local/bin/env")
	r.files["etc/ssl/certs/ca-certificates.crt"] = symlink("/usr/local/ssl/cacert.pem")
	locale := filepath.Join(prefix, sysroot, "sysroot/usr/lib64/locale/C.utf8")
	return r, errors.Join(r.files.addFolder(locale, "usr/lib/locale/C.utf8", omitting()), r.files.addCompiler(prefix))
}

// addCompiler puts back the headers and static libraries that gcc needs for C, and for Python's extensions.
func (t tree) addCompiler(prefix string) error {
	add := func(folder string, omit ...string) error {
		return t.addFolder(filepath.Join(prefix, folder), path.Join("usr/local", folder), omitting(omit...))
	}
	return errors.Join(
		add("lib/gcc", "*c++", "*plugin", "*libstdc++*", "*libsupc++*", "*san.*"),
		add(sysroot, "sysroot/usr/share", "sysroot/usr/lib64/locale", "sysroot/usr/lib64/gconv"),
		add("include/python3.13"),
	)
}
