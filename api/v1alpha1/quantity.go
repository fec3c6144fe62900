package v1alpha1

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// These types stand in for resource.Quantity, whose pattern admits 1e-99999999. Parsing that hangs,
// and an informer parses every object, so one bad value would stop the manager for everyone.

// Size is a number of bytes, such as 256Mi, 1.5Gi or 512M.
//
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="!self.matches('^[0-9]+m$')",messageExpression="self + ' means thousandths of a byte; did you mean ' + self.replace('m', 'Mi') + '?'"
// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]+m$') || self.matches('^[0-9]{1,13}([.][0-9]{1,3})?(k|[MGT]|[KMGT]i)?$')",message="must be a positive size such as 256Mi, 1.5Gi or 512M"
type Size string

var sizePattern = regexp.MustCompile(`^([0-9]{1,13}(?:\.[0-9]{1,3})?)(k|[MGT]|[KMGT]i)?$`)

var sizeUnits = map[string]float64{
	"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12,
	"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40,
}

// Bytes parses the size.
func (s Size) Bytes() (int64, error) {
	parts := sizePattern.FindStringSubmatch(string(s))
	if parts == nil {
		return 0, fmt.Errorf("%.24q is not a size such as 256Mi, 1.5Gi or 512M", string(s))
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	bytes := math.Round(number * sizeUnits[parts[2]])
	if err != nil || bytes > 1<<50 {
		return 0, fmt.Errorf("%s is too large", s)
	}
	return int64(bytes), nil
}

// SizeOf spells a number of bytes in the shorter of its binary and decimal forms.
func SizeOf(bytes int64) Size {
	binary := resource.NewQuantity(bytes, resource.BinarySI).String()
	if decimal := resource.NewQuantity(bytes, resource.DecimalSI).String(); len(decimal) < len(binary) && bytes < 1e15 {
		return Size(decimal)
	}
	return Size(binary)
}

// CPU is a number of cores, such as 500m, 0.5 or 2, written as a string or as a number.
type CPU string

var cpuPattern = regexp.MustCompile(`^(?:([0-9]{1,7})m|([0-9]{1,4}(?:\.[0-9]{1,3})?|\.[0-9]{1,3}))$`)

// UnmarshalJSON accepts any JSON value, since no schema type means "number or string". Millis judges it.
func (c *CPU) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		text = strings.TrimSpace(string(data))
	}
	*c = CPU(text)
	return nil
}

// Millis parses the amount into thousandths of a core.
func (c CPU) Millis() (int64, error) {
	parts := cpuPattern.FindStringSubmatch(string(c))
	if parts == nil {
		return 0, fmt.Errorf("%.24q is not a number of cores such as 500m, 0.5 or 2", string(c))
	}
	if parts[1] != "" {
		return strconv.ParseInt(parts[1], 10, 64)
	}
	cores, err := strconv.ParseFloat(parts[2], 64)
	return int64(math.Round(cores * 1000)), err
}

// CPUOf spells thousandths of a core.
func CPUOf(millis int64) CPU {
	if millis%1000 == 0 {
		return CPU(strconv.FormatInt(millis/1000, 10))
	}
	return CPU(strconv.FormatInt(millis, 10) + "m")
}
