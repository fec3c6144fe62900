package v1alpha1_test

import (
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"

	"github.com/toolcell/toolcell/api/v1alpha1"
)

const refused = -1

func TestSizes(t *testing.T) {
	for size, want := range map[v1alpha1.Size]int64{
		"256Mi": 256 << 20, "1.5Gi": 3 << 29, "512M": 512e6, "1k": 1000, "7": 7, "0": 0,
		"": refused, "256m": refused, "1K": refused, "-1Gi": refused, "1e-99999999": refused, "1Gi\n": refused, "9999999999999Ti": refused,
	} {
		if got, err := size.Bytes(); (err != nil) != (want == refused) || (err == nil && got != want) {
			t.Errorf("%q gives %d, %v; want %d", size, got, err, want)
		}
	}
}

func TestAnyJSONDecodesAsACPUAndMillisJudgesIt(t *testing.T) {
	for value, want := range map[string]int64{
		`"500m"`: 500, `0.5`: 500, `"0.5"`: 500, `".25"`: 250, `2`: 2000, `1.001`: 1001,
		`-1`: refused, `1e-99999999`: refused, `"1.5m"`: refused, `0.0001`: refused, `true`: refused, `{"a":[]}`: refused, `null`: refused,
	} {
		var cpu v1alpha1.CPU
		if err := json.Unmarshal([]byte(value), &cpu); err != nil {
			t.Errorf("%s would stop an informer: %v", value, err)
		}
		if got, err := cpu.Millis(); (err != nil) != (want == refused) || (err == nil && got != want) {
			t.Errorf("%s gives %d, %v; want %d", value, got, err, want)
		}
	}
}

func TestWhatIsSpelledParsesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bytes := rapid.Int64Range(0, 1<<23).Draw(t, "number") * rapid.SampledFrom([]int64{1, 1000, 1024, 1e6, 1<<20 - 1, 1 << 20}).Draw(t, "unit")
		if got, err := v1alpha1.SizeOf(bytes).Bytes(); err != nil || got != bytes {
			t.Errorf("%d is spelled %s, which gives %d, %v", bytes, v1alpha1.SizeOf(bytes), got, err)
		}
		millis := rapid.Int64Range(0, 9999999).Draw(t, "millis")
		if got, err := v1alpha1.CPUOf(millis).Millis(); err != nil || got != millis {
			t.Errorf("%d is spelled %s, which gives %d, %v", millis, v1alpha1.CPUOf(millis), got, err)
		}
	})
}

func FuzzAmountsMeanWhatTheyDoToKubernetes(f *testing.F) {
	for _, seed := range []string{"256Mi", "1.001Ki", "500m", ".5", "1e-99999999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if bytes, err := v1alpha1.Size(text).Bytes(); err == nil {
			// Kubernetes rounds a fraction of a byte up.
			if want := new(resource.MustParse(text)).Value(); bytes != want && bytes != want-1 {
				t.Errorf("%q is %d bytes, not %d", text, want, bytes)
			}
		}
		if millis, err := v1alpha1.CPU(text).Millis(); err == nil && millis != new(resource.MustParse(text)).MilliValue() {
			t.Errorf("%q is not %dm", text, millis)
		}
	})
}
