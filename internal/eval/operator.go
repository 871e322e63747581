package eval

import (
	"math"
	"math/bits"
	"strings"

	"github.com/cedar-policy/cedar-go/types"
)

// operator is a function that needs the values of all its operands.
type operator struct {
	// accepts holds the kinds of each operand. Any other is a type error.
	accepts []Kinds
	// gives holds the kinds of the result, with the faults that operands of the
	// right kinds can still cause.
	gives  Kinds
	unary  func(*Env, Value) Value
	binary func(*Env, Value, Value) Value
	// searches says that it looks inside sets and records, where a caller's data
	// may be unreadable.
	searches bool
	// readsStore says that it may look an entity up.
	readsStore bool
	// glob is set for `like`.
	glob *glob
}

func unaryOp(accepts Kind, gives Kinds, f func(*Env, Value) Value) *operator {
	return &operator{accepts: []Kinds{KindsOf(accepts)}, gives: gives, unary: f}
}

func binaryOp(left, right Kind, gives Kinds, f func(*Env, Value, Value) Value) *operator {
	return &operator{accepts: []Kinds{KindsOf(left), KindsOf(right)}, gives: gives, binary: f}
}

func search(left, right Kinds, f func(*Env, Value, Value) Value) *operator {
	return &operator{accepts: []Kinds{left, right}, gives: aBool, binary: f, searches: true}
}

const (
	aBool   Kinds = 1 << KindBool
	aLong   Kinds = 1 << KindLong
	aSet    Kinds = 1 << KindSet
	orFails Kinds = 1 << KindFailed
)

var (
	opEqual       = search(valueKinds, valueKinds, equal)
	opContains    = search(aSet, valueKinds, contains)
	opContainsAll = search(aSet, aSet, containsAll)
	opContainsAny = search(aSet, aSet, containsAny)
	opIsEmpty     = unaryOp(KindSet, aBool, isEmpty)
	opIn          = &operator{accepts: []Kinds{1 << KindEntity, 1<<KindEntity | aSet}, gives: aBool | orFails, binary: isIn, readsStore: true}
	opGetTag      = binaryOp(KindEntity, KindString, anyKind, getTag)
	opHasTag      = binaryOp(KindEntity, KindString, aBool, hasTag)

	opAdd      = binaryOp(KindLong, KindLong, aLong|orFails, func(_ *Env, a, b Value) Value { return sum(KindLong, a.n, b.n) })
	opSubtract = binaryOp(KindLong, KindLong, aLong|orFails, func(_ *Env, a, b Value) Value { return difference(KindLong, a.n, b.n) })
	opNegate   = unaryOp(KindLong, aLong|orFails, func(_ *Env, a Value) Value { return difference(KindLong, 0, a.n) })
	opMultiply = binaryOp(KindLong, KindLong, aLong|orFails, multiply)
)

var errOverflow = Failed("the result overflows")

func sum(kind Kind, a, b int64) Value {
	if n := a + b; (n > a) == (b > 0) {
		return Value{kind: kind, n: n}
	}
	return errOverflow
}

func difference(kind Kind, a, b int64) Value {
	if n := a - b; (n < a) == (b > 0) {
		return Value{kind: kind, n: n}
	}
	return errOverflow
}

func multiply(_ *Env, a, b Value) Value {
	high, low := bits.Mul64(uint64(a.n), uint64(b.n))
	// The signed product fits if its high word only extends the low one's sign.
	if int64(high)-a.n>>63&b.n-b.n>>63&a.n != int64(low)>>63 {
		return errOverflow
	}
	return Long(int64(low))
}

func less(a, b int64) bool           { return a < b }
func lessOrEqual(a, b int64) bool    { return a <= b }
func greater(a, b int64) bool        { return a > b }
func greaterOrEqual(a, b int64) bool { return a >= b }

// ordering compares two values of one of those kinds.
func ordering(kinds Kinds, holds func(a, b int64) bool) *operator {
	gives := aBool
	if bits.OnesCount16(uint16(kinds)) > 1 {
		gives |= orFails
	}
	return &operator{accepts: []Kinds{kinds, kinds}, gives: gives, binary: func(_ *Env, a, b Value) Value {
		if a.kind != b.kind {
			return errType
		}
		return Bool(holds(a.n, b.n))
	}}
}

const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

// extensions are the functions and methods of ip, decimal, datetime and duration.
var extensions = map[types.Path]*operator{
	"ip":          unaryOp(KindString, 1<<KindIP|orFails, parseIP),
	"isIpv4":      ipTest(types.IPAddr.IsIPv4),
	"isIpv6":      ipTest(types.IPAddr.IsIPv6),
	"isLoopback":  ipTest(types.IPAddr.IsLoopback),
	"isMulticast": ipTest(types.IPAddr.IsMulticast),
	"isInRange":   binaryOp(KindIP, KindIP, aBool, func(_ *Env, a, b Value) Value { return Bool(b.detail.ip.Contains(a.detail.ip)) }),

	"decimal":            unaryOp(KindString, 1<<KindDecimal|orFails, parseDecimal),
	"lessThan":           ordering(1<<KindDecimal, less),
	"lessThanOrEqual":    ordering(1<<KindDecimal, lessOrEqual),
	"greaterThan":        ordering(1<<KindDecimal, greater),
	"greaterThanOrEqual": ordering(1<<KindDecimal, greaterOrEqual),

	"datetime":      unaryOp(KindString, 1<<KindDatetime|orFails, parseDatetime),
	"offset":        binaryOp(KindDatetime, KindDuration, 1<<KindDatetime|orFails, func(_ *Env, a, b Value) Value { return sum(KindDatetime, a.n, b.n) }),
	"durationSince": binaryOp(KindDatetime, KindDatetime, 1<<KindDuration|orFails, func(_ *Env, a, b Value) Value { return difference(KindDuration, a.n, b.n) }),
	"toDate":        unaryOp(KindDatetime, 1<<KindDatetime|orFails, func(_ *Env, a Value) Value { return difference(KindDatetime, a.n, timeOfDay(a.n)) }),
	"toTime":        unaryOp(KindDatetime, 1<<KindDuration, func(_ *Env, a Value) Value { return Value{kind: KindDuration, n: timeOfDay(a.n)} }),

	"duration":       unaryOp(KindString, 1<<KindDuration|orFails, parseDuration),
	"toMilliseconds": durationIn(1),
	"toSeconds":      durationIn(second),
	"toMinutes":      durationIn(minute),
	"toHours":        durationIn(hour),
	"toDays":         durationIn(day),
}

func ipTest(test func(types.IPAddr) bool) *operator {
	return unaryOp(KindIP, aBool, func(_ *Env, a Value) Value { return Bool(test(a.detail.ip)) })
}

func durationIn(unit int64) *operator {
	return unaryOp(KindDuration, aLong, func(_ *Env, a Value) Value { return Long(a.n / unit) })
}

func timeOfDay(milliseconds int64) int64 { return (milliseconds%day + day) % day }

func parseIP(e *Env, text Value) Value {
	ip, err := types.ParseIPAddr(text.s)
	if err != nil {
		return Failed("the text is not an IP address")
	}
	d := e.newDetail()
	d.ip = ip
	return Value{kind: KindIP, detail: d}
}

// parseDecimal counts in ten-thousandths, which cedar-go's type does not reveal.
func parseDecimal(_ *Env, text Value) Value {
	if _, err := types.ParseDecimal(text.s); err != nil {
		return Failed("the text is not a decimal")
	}
	var n int64
	for _, c := range []byte(text.s) {
		if c >= '0' {
			n = n*10 + int64(c-'0')
		}
	}
	_, fraction, _ := strings.Cut(text.s, ".")
	n *= int64(math.Pow10(4 - len(fraction)))
	if text.s[0] == '-' {
		n = -n
	}
	return Value{kind: KindDecimal, n: n}
}

func parseDatetime(_ *Env, text Value) Value {
	datetime, err := types.ParseDatetime(text.s)
	if err != nil {
		return Failed("the text is not a datetime")
	}
	return Value{kind: KindDatetime, n: datetime.Milliseconds()}
}

func parseDuration(_ *Env, text Value) Value {
	duration, err := types.ParseDuration(text.s)
	if err != nil {
		return Failed("the text is not a duration")
	}
	return Value{kind: KindDuration, n: duration.ToMilliseconds()}
}
