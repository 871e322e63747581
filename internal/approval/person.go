package approval

import (
	"context"
	"fmt"
	"strings"
)

const (
	// pageSize is in requests.
	pageSize = 200
	// maxListedPayload keeps a page small. Get returns a longer payload.
	maxListedPayload = 16 << 10
)

// List returns a page of the pending approvals that a person sees, oldest first.
// The first page is after "", and the last has no next.
func (s *Store) List(ctx context.Context, person Person, after string) (page []Approval, next string, err error) {
	if after != "" {
		if after, err = docketID(after); err != nil {
			return nil, "", err
		}
	}
	v, cancel := s.view(ctx)
	defer cancel()
	dockets, err := v.all(`SELECT docket, CASE WHEN length(payload) <= $1 THEN payload END FROM sluice_approvals
		WHERE state = 'pending' AND id > $2 AND ($3 OR namespace = $4) ORDER BY id LIMIT $5`,
		maxListedPayload, after, person.Namespace == "", digest(person.Namespace), pageSize)
	if err != nil {
		return nil, "", err
	}
	for _, d := range dockets {
		for _, approval := range d.status().Approvals {
			if approval.State == Pending && person.sees(&approval) {
				page = append(page, approval)
			}
		}
	}
	if len(dockets) == pageSize {
		next = dockets[pageSize-1].ID
	}
	return page, next, nil
}

// Get returns an approval in any state. One that the person may not see is ErrNotFound.
func (s *Store) Get(ctx context.Context, person Person, id string) (Approval, error) {
	v, cancel := s.view(ctx)
	defer cancel()
	d, i, err := v.part(withPayload, id, person)
	if err != nil {
		return Approval{}, err
	}
	return d.approval(i), nil
}

// Approve gives one approval. Its request may run once it has them all.
func (s *Store) Approve(ctx context.Context, person Person, id string) (Approval, error) {
	return s.decide(ctx, person, id, Approved)
}

// Reject refuses a request, and cancels its other approvals.
func (s *Store) Reject(ctx context.Context, person Person, id string) (Approval, error) {
	return s.decide(ctx, person, id, Rejected)
}

func (s *Store) decide(ctx context.Context, person Person, id string, verdict State) (decided Approval, err error) {
	err = s.write(ctx, func(c *change) error {
		d, i, err := c.part(withoutPayload, id, person)
		switch {
		case err != nil:
			return err
		case !person.isAmong(d.Parts[i].Approvers):
			return fmt.Errorf("%s is %w: %s", person.User, ErrNotAllowed, strings.Join(d.Parts[i].Approvers, ", "))
		case d.Parts[i].State != Pending:
			return fmt.Errorf("%w: it is %s", ErrNotPending, d.Parts[i].State)
		}
		d.decide(i, verdict, person.User, c.now)
		decided = d.approval(i)
		return c.update(d)
	})
	return decided, err
}

func (v view) part(query, approvalID string, person Person) (d *docket, i int, err error) {
	id, err := docketID(approvalID)
	if err == nil {
		d, err = v.one(query+`WHERE id = $1`, id)
	}
	if err == nil {
		i, err = d.find(approvalID, person)
	}
	return d, i, err
}
