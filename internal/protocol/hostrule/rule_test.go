package hostrule_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/internal/protocol/hostrule"
)

func rules(t rapid.TB, texts ...string) hostrule.Rules {
	parsed, _, err := hostrule.ParseAll(texts)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestAllow(t *testing.T) {
	for name, c := range map[string]struct{ rule, allowed, denied string }{
		"no port means 80 and 443":          {"a.test", "a.test:80 a.test:443", "a.test:22 b.a.test:80 aa.test:80"},
		"a port means that port alone":      {"a.test:5432", "a.test:5432", "a.test:443"},
		"case and a final dot are ignored":  {"A.Test.", "a.test:80 a.TEST.:80", "a.test.b:80"},
		"names outside ASCII are one host":  {"BÜCHER.test", "bücher。test:80 xn--bcher-kva.test:80", "bucher.test:80"},
		"a wildcard takes only subdomains":  {"*.a.test", "b.a.test:80 c.b.a.test:80", "a.test:80 ba.test:80"},
		"an address has one form":           {"192.0.2.1", "[::ffff:192.0.2.1]:80", "192.0.2.10:80"},
		"an IPv6 address has one form":      {"[2001:DB8:0::1]", "[2001:db8::1]:443", "[2001:db8::1]:1"},
		"a star with a port keeps its port": {"*:22", "a.test:22 192.0.2.1:22", "a.test:80"},
	} {
		t.Run(name, func(t *testing.T) {
			for want, texts := range map[bool]string{true: c.allowed, false: c.denied} {
				for text := range strings.FieldsSeq(texts) {
					if target, err := hostrule.ParseTarget(text, 0); err != nil || rules(t, c.rule).Allow(target) != want {
						t.Errorf("%s: %v, or allowed is not %t", text, err, want)
					}
				}
			}
		})
	}
}

func TestARefusalSaysWhatToWrite(t *testing.T) {
	for text, want := range map[string]string{
		"https://u:p@a.test:8443/x?y": `write "a.test:8443"`, "a.test/v1": `write "a.test"`, "10.0.0.0/8": "address range",
		"a*.test": "first label", ".a.test": "first label", "*.192.0.2.1": "wildcard on an IP", "a.test:0": "1 to 65535",
		"a.test:65536": "1 to 65535", "0x7f.1": "plain address", "2130706433": "plain address", "１９２.0.2.1": "plain address",
		"fe80::1%eth0": "zone", "": "not a host", "a..test": "not a host", "a.test..": "not a host", "a\x00.test": "not a host",
	} {
		if _, err := hostrule.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestRulesCoverARuleExactlyWhenTheyAllowAllItDoes(t *testing.T) {
	rule := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"*", "test", "*.test", "a.test", "*.a.test", "b.a.test", "ba.test", "192.0.2.1"}).Draw(t, "host") +
			rapid.SampledFrom([]string{"", ":80", ":443", ":22"}).Draw(t, "port")
	})
	rapid.Check(t, func(t *rapid.T) {
		granted, asked := rules(t, rapid.SliceOfN(rule, 0, 6).Draw(t, "granted")...), rules(t, rule.Draw(t, "asked"))
		want := true
		for host := range strings.FieldsSeq("other test z.test a.test z.a.test b.a.test ba.test 192.0.2.1") {
			for _, port := range []uint16{80, 443, 22, 9} {
				target := hostrule.Target{Host: host, Port: port}
				want = want && (!asked.Allow(target) || granted.Allow(target))
			}
		}
		if granted.Cover(asked[0]) != want {
			t.Fatalf("Cover is not %t", want)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"A.test.:80", "*.bücher.test", "[::ffff:192.0.2.1]:1", "xn--a", "http://a/b", "ß.test"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rule, ruleErr := hostrule.Parse(text)
		if ruleErr == nil && !(hostrule.Rules{rule}).Cover(rule) {
			t.Fatal("a rule does not cover itself")
		}
		target, err := hostrule.ParseTarget(text, 80)
		if err != nil {
			return
		}
		if again, err := hostrule.ParseTarget(target.String(), 0); err != nil || again != target {
			t.Fatalf("%v is read again as %v, %v", target, again, err)
		}
		if ruleErr != nil || !(hostrule.Rules{rule}).Allow(target) {
			t.Fatalf("as a rule, it does not allow itself: %v", ruleErr)
		}
	})
}
