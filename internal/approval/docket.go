package approval

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"uuid"
)

// docket is a request's state machine. It is stored as one row, so its approvals
// change, and are used, together or not at all.
type docket struct {
	ID      string    `json:"id"`
	State   State     `json:"state"`
	Subject Subject   `json:"subject"`
	Size    int       `json:"size"`
	Created time.Time `json:"created"`
	// Expires is when an open request lapses, a rejection stops standing, or any other ended.
	Expires time.Time `json:"expires"`
	Parts   []part    `json:"parts"`

	payload []byte
	// moved lists the parts whose state has changed since the docket was read.
	moved []int
}

// part is one of a docket's approvals.
type part struct {
	Need
	State     State     `json:"state"`
	DecidedBy string    `json:"decided_by,omitempty"`
	DecidedAt time.Time `json:"decided_at"`
}

func newDocket(request *Request, now time.Time) *docket {
	d := &docket{
		ID: uuid.NewV7().String(), State: Pending, Subject: request.Subject,
		Size: len(request.Payload), Created: now, Parts: make([]part, len(request.Needs)),
	}
	for i, need := range request.Needs {
		if len(need.Approvers) == 0 {
			need.Approvers = []string{"role:editor"}
		}
		d.Parts[i].Need = need
		d.move(i, Pending)
	}
	d.Expires = d.Created.Add(slices.Min(d.waits(Pending)))
	return d
}

func (d *docket) move(i int, state State) {
	d.Parts[i].State, d.moved = state, append(d.moved, i)
}

func (d *docket) waits(state State) (waits []time.Duration) {
	for _, part := range d.Parts {
		if part.State == state {
			waits = append(waits, part.Wait)
		}
	}
	return waits
}

// decide takes a person's verdict on a pending part.
func (d *docket) decide(i int, verdict State, user string, now time.Time) {
	d.move(i, verdict)
	d.Parts[i].DecidedBy, d.Parts[i].DecidedAt = user, now
	switch pending := d.waits(Pending); {
	case verdict == Rejected:
		d.end(Cancelled, now)
		d.State, d.Expires = Rejected, now.Add(d.Parts[i].Wait)
	case len(pending) > 0:
		d.Expires = d.Created.Add(slices.Min(pending))
	default:
		d.State, d.Expires = Approved, now.Add(slices.Min(d.waits(Approved)))
	}
}

// end finishes an open request, and forgets what may be secret in it.
func (d *docket) end(state State, now time.Time) {
	for i, part := range d.Parts {
		if part.State.open() {
			d.move(i, state)
		}
	}
	d.State, d.Expires, d.payload = state, now, nil
	d.Subject.URL, _, _ = strings.Cut(d.Subject.URL, "?")
}

// lapse is applied to every docket as it is read, so nothing depends on a timely sweep.
func (d *docket) lapse(now time.Time) {
	if d.State.open() && !now.Before(d.Expires) {
		d.end(Expired, d.Expires)
	}
}

func (d *docket) approval(i int) Approval {
	part := &d.Parts[i]
	return Approval{
		ID: d.ID + "." + strconv.Itoa(i+1), RequestID: d.ID, Need: part.Need, Subject: d.Subject, State: part.State,
		CreatedAt: d.Created, ExpiresAt: d.Expires, DecidedBy: part.DecidedBy, DecidedAt: part.DecidedAt,
		Payload: d.payload, Size: d.Size,
	}
}

// docketID returns the request that an approval's id belongs to.
func docketID(approvalID string) (string, error) {
	request, _, _ := strings.Cut(approvalID, ".")
	id, err := uuid.Parse(request)
	if err != nil {
		return "", ErrNotFound
	}
	return id.String(), nil
}

// find returns the part with that id, if the person may see it.
func (d *docket) find(approvalID string, person Person) (int, error) {
	for i := range d.Parts {
		if approval := d.approval(i); approval.ID == approvalID && person.sees(&approval) {
			return i, nil
		}
	}
	return 0, ErrNotFound
}

func (d *docket) status() Status {
	status := Status{ID: d.ID, State: d.State}
	for i := range d.Parts {
		status.Approvals = append(status.Approvals, d.approval(i))
	}
	return status
}
