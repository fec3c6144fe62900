package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/toolcell/toolcell/api/v1alpha1"
	"github.com/toolcell/toolcell/internal/protocol/wire"
)

// roomyQuota is how many sandboxes a ResourceQuota must hold for their setup containers not to crowd any out.
const roomyQuota = 32

// Bounds are what a namespace asks of its Pods.
type Bounds struct {
	LimitRanges []corev1.LimitRange
	Quotas      []corev1.ResourceQuota
	// Annotations are the namespace's own, which may assign it IDs.
	Annotations map[string]string
}

// Resources are the requests and limits of a Pod's containers.
type Resources struct {
	Tool, Setup corev1.ResourceRequirements
	// SetupFirst asks for the setup as an init container. That is slower, and adds nothing to what the Pod counts as.
	SetupFirst bool
}

// A share is one resource of one container, in thousandths of a core or in bytes.
type share struct {
	name           corev1.ResourceName
	request, limit int64
	// least is the lowest limit that works.
	least int64
	// requestSet and limitSet say that a user chose the value, which then stays.
	requestSet, limitSet bool
	// requestFor gives the request that goes with a limit, unless one is set.
	requestFor func(limit int64) int64
}

func fixed(request int64) func(int64) int64 { return func(int64) int64 { return request } }

// toolShares requests all of the memory by default, since it cannot be taken back, and a tenth of the CPU, so that an
// idle Pod costs little. Ephemeral storage is for the container log and two copies of the runner, and for limits.disk.
func toolShares(limits wire.Limits, given v1alpha1.Limits, pod *v1alpha1.PodSettings) []share {
	requests := ptr.Deref(ptr.Deref(pod, v1alpha1.PodSettings{}).Requests, v1alpha1.Requests{})
	// checkRequests has read these.
	cpu, _ := requests.CPU.Millis()
	memory, _ := requests.Memory.Bytes()
	disk := limits.DiskBytes
	return []share{
		{corev1.ResourceCPU, cpu, limits.CPUMillis, leastCPUMillis, requests.CPU != "", given.CPU != "", func(limit int64) int64 { return limit / 10 }},
		{corev1.ResourceMemory, memory, limits.MemoryBytes, leastMemoryBytes, requests.Memory != "", given.Memory != "", func(limit int64) int64 { return limit }},
		{name: corev1.ResourceEphemeralStorage, limit: 64<<20 + disk, least: 16<<20 + disk, requestFor: fixed(16<<20 + disk)},
	}
}

// setupShares has a CPU limit under which the container starts without being throttled. After that it is idle.
func setupShares() []share {
	return []share{
		{name: corev1.ResourceCPU, limit: 500, least: leastCPUMillis, requestFor: fixed(1)},
		{name: corev1.ResourceMemory, limit: leastMemoryBytes, least: leastMemoryBytes, requestFor: fixed(4 << 20)},
		{name: corev1.ResourceEphemeralStorage, limit: 16 << 20, least: 1 << 20, requestFor: fixed(1 << 20)},
	}
}

// Fit moves the plan's default resources into a namespace's bounds. It refuses a value that a user set and that does
// not fit, and a default that no longer passes the policies.
func (p *Plan) Fit(bounds Bounds, policies Policies) *Failure {
	if refusal := p.setResources(bounds); refusal != nil {
		return refusal
	}
	ids, refusal := NamespaceIDs(bounds.Annotations)
	if refusal != nil {
		return refusal
	}
	p.Shape.NamespaceIDs = ids
	return policies.admit(p)
}

func (p *Plan) setResources(bounds Bounds) *Failure {
	tool, refusal := fitContainer(toolShares(p.Shape.Limits, p.givenLimits, p.Shape.Pod), bounds.LimitRanges)
	if refusal != nil {
		return refusal
	}
	p.Shape.Limits.CPUMillis, p.Shape.Limits.MemoryBytes = tool.Limits.Cpu().MilliValue(), tool.Limits.Memory().Value()
	setup, refusal := fitContainer(setupShares(), bounds.LimitRanges)
	usual, _ := fitContainer(setupShares(), nil)
	// A second container must neither reserve more than a little, nor cost the Pod its Guaranteed class.
	guaranteed := tool.Requests.Cpu().Equal(*tool.Limits.Cpu()) && tool.Requests.Memory().Equal(*tool.Limits.Memory())
	first := refusal != nil || !equality.Semantic.DeepEqual(setup.Requests, usual.Requests) || guaranteed ||
		slices.ContainsFunc(bounds.LimitRanges, boundsWholePods) ||
		slices.ContainsFunc(bounds.Quotas, func(quota corev1.ResourceQuota) bool { return isTight(quota, tool, setup) })
	p.Shape.Resources = Resources{Tool: tool, Setup: setup, SetupFirst: first}
	return nil
}

func boundsWholePods(limitRange corev1.LimitRange) bool {
	return slices.ContainsFunc(limitRange.Spec.Limits, func(item corev1.LimitRangeItem) bool { return item.Type == corev1.LimitTypePod })
}

func isTight(quota corev1.ResourceQuota, tool, setup corev1.ResourceRequirements) bool {
	for name := range tool.Limits {
		sum := func(a, b corev1.ResourceList) int64 { return amountOf(name, a[name]) + amountOf(name, b[name]) }
		requested, limited := sum(tool.Requests, setup.Requests), sum(tool.Limits, setup.Limits)
		for key, needed := range map[corev1.ResourceName]int64{name: requested, "requests." + name: requested, "limits." + name: limited} {
			if hard, counted := quota.Spec.Hard[key]; counted && amountOf(name, hard) < roomyQuota*needed {
				return true
			}
		}
	}
	return false
}

func fitContainer(shares []share, ranges []corev1.LimitRange) (corev1.ResourceRequirements, *Failure) {
	fitted := corev1.ResourceRequirements{Requests: corev1.ResourceList{}, Limits: corev1.ResourceList{}}
	for _, s := range shares {
		bounds := boundsOn(s.name, ranges)
		s = s.fit(bounds)
		for _, b := range bounds {
			if why := s.breach(b); why != "" {
				return fitted, Fail(v1alpha1.ReasonPodRejected, "LimitRange %q %s", b.limitRange, why)
			}
		}
		fitted.Requests[s.name], fitted.Limits[s.name] = *quantityOf(s.name, s.request), *quantityOf(s.name, s.limit)
	}
	return fitted, nil
}

// A bound is what one item of a LimitRange says about one resource. A bound on whole Pods is taken for one on the
// tool's container, since it makes the setup an init container.
type bound struct {
	limitRange string
	min, max   int64
	// ratio is the most that the limit may be of the request, or 0.
	ratio float64
}

func boundsOn(name corev1.ResourceName, ranges []corev1.LimitRange) (bounds []bound) {
	for _, limitRange := range ranges {
		for _, item := range limitRange.Spec.Limits {
			if item.Type != corev1.LimitTypeContainer && item.Type != corev1.LimitTypePod {
				continue
			}
			ratio := item.MaxLimitRequestRatio[name]
			b := bound{limitRange.Name, amountOf(name, item.Min[name]), maxSize, ratio.AsApproximateFloat64()}
			if most, bounded := item.Max[name]; bounded {
				b.max = amountOf(name, most)
			}
			bounds = append(bounds, b)
		}
	}
	return bounds
}

// fit moves what no user has set as far into the bounds as it can go.
func (s share) fit(bounds []bound) share {
	if !s.limitSet {
		for _, b := range bounds {
			s.limit = max(s.limit, b.min)
		}
		for _, b := range bounds {
			if s.limit = min(s.limit, b.max); s.requestSet && b.ratio > 0 {
				s.limit = int64(min(float64(s.limit), float64(s.request)*b.ratio))
			}
		}
		s.limit = max(s.limit, s.least, s.request)
	}
	if !s.requestSet {
		s.request = s.requestFor(s.limit)
		for _, b := range bounds {
			if s.request = max(s.request, b.min); b.ratio > 0 {
				// One more than the quotient, since the API server compares floats too.
				s.request = max(s.request, int64(float64(s.limit)/b.ratio)+1)
			}
		}
		s.request = min(s.request, s.limit)
	}
	return s
}

// breach says how a share breaks a bound and what to change, or nothing.
func (s share) breach(b bound) string {
	spell := func(amount int64) string { return quantityOf(s.name, amount).String() }
	field, value := "limits."+string(s.name), s.limit
	if s.requestSet && (!s.limitSet || s.request < b.min) {
		field, value = "pod.requests."+string(s.name), s.request
	}
	var rule, remedy string
	switch {
	case s.limit > b.max:
		rule, remedy = fmt.Sprintf("allows %s of at most %s", s.name, spell(b.max)), "lower"
	case s.request < b.min:
		rule, remedy = fmt.Sprintf("asks for %s of at least %s", s.name, spell(b.min)), "raise"
	case b.ratio > 0 && float64(s.limit) > float64(s.request)*b.ratio:
		rule, remedy = fmt.Sprintf("allows a %s limit of at most %g times the request", s.name, b.ratio), "raise"
		field, value = "pod.requests."+string(s.name), s.request
	default:
		return ""
	}
	if (!s.limitSet && !s.requestSet) || (remedy == "lower" && b.max < s.least) {
		return fmt.Sprintf("%s, and a sandbox needs %s; an administrator must change it", rule, spell(s.limit))
	}
	return fmt.Sprintf("%s, and %s is %s; %s that, or leave it unset", rule, field, spell(value), remedy)
}

// amountOf is a quantity in the unit of a share. One too large to count in that unit is no bound in practice.
func amountOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	if quantity.CmpInt64(maxSize) > 0 {
		return maxSize
	}
	if name == corev1.ResourceCPU {
		return quantity.MilliValue()
	}
	return quantity.Value()
}

func quantityOf(name corev1.ResourceName, amount int64) *resource.Quantity {
	if name == corev1.ResourceCPU {
		return resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	return resource.NewQuantity(amount, resource.BinarySI)
}
