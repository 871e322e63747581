package audit

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"
)

// encoder builds one record. Its methods take a lead: the JSON text that comes
// before the value, punctuation and key included.
type encoder struct {
	buf []byte

	// The timestamp is formatted only when its second changes.
	second int64
	clock  []byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func newEncoder() *encoder { return encoders.Get().(*encoder) }

func (e *encoder) release() {
	if cap(e.buf) <= maxPooledBytes {
		e.buf = e.buf[:0]
		encoders.Put(e)
	}
}

func (e *encoder) raw(text string) { e.buf = append(e.buf, text...) }

func (e *encoder) uint(lead string, n uint64) {
	e.buf = strconv.AppendUint(append(e.buf, lead...), n, 10)
}

func (e *encoder) bool(lead string, b bool) {
	e.buf = strconv.AppendBool(append(e.buf, lead...), b)
}

// quoted writes a value that needs no escapes.
func (e *encoder) quoted(lead, value string) {
	e.buf = append(append(append(append(e.buf, lead...), '"'), value...), '"')
}

// container is an object or array that is written only if it gets a member.
// Each member is written with a leading comma.
type container struct{ start, first int }

func (e *encoder) open(lead string) container {
	start := len(e.buf)
	e.raw(lead)
	return container{start: start, first: len(e.buf)}
}

// close turns the first comma into the opening bracket, or withdraws the lead.
func (e *encoder) close(c container, brackets string) {
	if len(e.buf) == c.first {
		e.buf = e.buf[:c.start]
		return
	}
	e.buf[c.first] = brackets[0]
	e.buf = append(e.buf, brackets[1])
}

// envelope starts a record, with the fields that all types share.
func (e *encoder) envelope(origin string, at time.Time, correlationID string) {
	e.randomID(`{"schema_version":"apf.audit.event.v1","event_id":"evt_`)
	e.timestamp(at)
	if correlationID == "" {
		e.randomID(`,"correlation_id":"corr_`)
	} else {
		e.identifier(`,"correlation_id":`, correlationID, idProfile)
	}
	e.raw(origin)
}

func (e *encoder) policy(policy Policy) { e.raw(cmp.Or(policy.fields, noPolicy.fields)) }

func (e *encoder) subject(sessionID, userID, agentID string) {
	e.optionalID(`,"session_id":`, sessionID)
	e.optionalID(`,"user_id":`, userID)
	e.optionalID(`,"agent_id":`, agentID)
}

func (e *encoder) resource(kind, id string) {
	e.identifier(`,"resource":{"type":`, kind, nameProfile)
	e.identifier(`,"id":`, id, idProfile)
	e.raw("}")
}

// refusal writes the reason code, and an error object that it leaves open.
func (e *encoder) refusal(reason Dotted, message string) {
	e.raw(`,"reason_code":`)
	start := len(e.buf)
	e.dotted("", reason)
	code := e.buf[start:]
	e.raw(`,"error":{"code":`)
	e.buf = append(e.buf, code...)
	e.text(`,"message":`, cmp.Or(message, "no rejection detail recorded"), messageLimit)
}

// RFC 3339 has four digits for the year.
const firstSecond, lastSecond = -62167219200, 253402300799

func (e *encoder) timestamp(at time.Time) {
	if at.IsZero() || at.Unix() < firstSecond || at.Unix() > lastSecond {
		at = time.Now()
	}
	if second := at.Unix(); second != e.second || e.clock == nil {
		e.second = second
		e.clock = at.UTC().AppendFormat(append(e.clock[:0], `,"timestamp":"`...), "2006-01-02T15:04:05.")
	}
	micros := uint32(at.Nanosecond()) / 1000
	digit := func(place uint32) byte { return '0' + byte(micros/place%10) }
	e.buf = append(append(e.buf, e.clock...), digit(1e5), digit(1e4), digit(1e3), digit(100), digit(10), digit(1), 'Z', '"')
}

// randomID ends a string with a version 4 UUID as 32 hex digits. It has only
// to be unique, so the runtime's generator will do.
func (e *encoder) randomID(lead string) {
	high := rand.Uint64()&^0xf000 | 0x4000
	low := rand.Uint64()>>2 | 1<<63
	buf := binary.BigEndian.AppendUint64(append(e.buf, lead...), hexDigits(uint32(high>>32)))
	buf = binary.BigEndian.AppendUint64(buf, hexDigits(uint32(high)))
	buf = binary.BigEndian.AppendUint64(buf, hexDigits(uint32(low>>32)))
	e.buf = append(binary.BigEndian.AppendUint64(buf, hexDigits(uint32(low))), '"')
}

// hexDigits spells n in eight lower-case digits at once, one to a byte.
func hexDigits(n uint32) uint64 {
	const eachByte = 0x0101010101010101
	x := uint64(n)
	x = (x<<16 | x) & 0x0000ffff0000ffff
	x = (x<<8 | x) & 0x00ff00ff00ff00ff
	x = (x<<4 | x) & 0x0f0f0f0f0f0f0f0f
	letters := (x + 6*eachByte) >> 4 & eachByte
	return x + '0'*eachByte + letters*('a'-'0'-10)
}
