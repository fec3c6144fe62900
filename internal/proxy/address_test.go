package proxy

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
)

func TestClassify(t *testing.T) {
	everything := []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}
	for texts, want := range map[string][2]error{
		"8.8.8.8 ::ffff:8.8.8.8 2606:4700::1 64:ff9b::808:808":                                             {nil, nil},
		"10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::1":  {errPrivate, nil},
		"127.0.0.2 ::1 :: 0.0.0.0 0.1.2.3 224.0.0.1 255.255.255.255 fe80::1 fd00::1%eth0 ::ffff:127.0.0.1": {errNever, errNever},
		"169.254.169.254 64:ff9b::a9fe:a9fe fd00:ec2::254 100.100.100.200 168.63.129.16":                   {errNever, errNever},
	} {
		for text := range strings.FieldsSeq(texts) {
			for i, private := range [][]netip.Prefix{{netip.MustParsePrefix("10.9.0.0/16")}, everything} {
				if got := Classify(netip.MustParseAddr(text), private); !errors.Is(got, want[i]) {
					t.Errorf("%s under %v: got %v, want %v", text, private, got, want[i])
				}
			}
		}
	}
}
