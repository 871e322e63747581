package workload

import (
	"fmt"
	"strings"
)

// Detector is one pattern sought in the text of every body. On a workload's
// bodies it matches alike whether \b and \d know Unicode or only ASCII.
type Detector struct {
	// Kind labels the finding.
	Kind    string
	Pattern string
	// sample is a template for text that this detector, and no other, matches.
	sample string
}

var personalDetectors = []Detector{
	{"email", `[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}`, "$p.$p$d2@$n.example"},
	{"national_id", `\b\d{3}-\d{2}-\d{4}\b`, "$d3-$d2-$d4"},
	{"payment_card", `\b(?:\d[ -]?){12,15}\d\b`, "4$d3 $d4 $d4 $d4"},
	{"phone", `\b\d{3}[-.]\d{3}[-.]\d{4}\b`, "$d3-555-$d4"},
}

var commonSecretDetectors = []Detector{
	{"aws_access_key", `\b(?:AKIA|ASIA)[0-9A-Z]{16}\b`, "AKIA$U16"},
	{"github_token", `\bgh[pousr]_[A-Za-z0-9]{36}\b`, "ghp_$a36"},
	{"model_api_key", `\bsk-[A-Za-z0-9_-]{20,}`, "sk-proj-$a40"},
	{"slack_token", `xox[abprs]-[0-9]{10,13}-[A-Za-z0-9-]{20,}`, "xoxb-$d11-x$a23"},
	{"google_api_key", `AIza[0-9A-Za-z_-]{35}`, "AIza$a35"},
	{"private_key", `-----BEGIN [A-Z ]*PRIVATE KEY-----`, "-----BEGIN EC PRIVATE KEY-----"},
	{"jwt", `eyJ[A-Za-z0-9_-]{10,}\.eyJ[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]{10,}`, "eyJ$a20.eyJ$a40.$a43"},
	// Inside a JSON string the quotes are escaped, so only the resolved text matches.
	{"password", `(?i)pass(?:word|wd)\s*[:=]\s*["'][^"'\s]{8,}["']`, `Password = "$a14"`},
}

var vendors = strings.Fields(`
	airtable algolia asana atlassian beamer bitbucket clojars cloudflare codecov coinbase
	confluent contentful databricks datadog discord doppler dropbox dynatrace easypost fastly
	figma finnhub flickr freshbooks grafana heroku hubspot intercom kraken linear mailchimp
	mailgun mapbox netlify okta plaid postman pulumi rapidapi sendgrid sentry shopify snyk
	stripe twilio vercel zendesk`)

// vendorShapes are the forms that credential scanners give a vendor's keys: a
// fixed prefix, or the vendor's name some way before an assigned value.
var vendorShapes = []Detector{
	{"%s_key", `\b%s_(?:live|test)_[A-Za-z0-9]{32}\b`, "%s_live_$a32"},
	{"%s_secret", `(?i)%s[\w .-]{0,20}(?:=|:=|=>|:)\s{0,3}["']?[a-z0-9]{40}\b`, "%s_client_secret = $f$h39"},
	{"%s_token", `\b%s-pat-[0-9a-f]{8}\.[A-Za-z0-9_-]{24,48}`, "%s-pat-$f$h7.x$a31"},
	{"%s_webhook", `https://hooks\.%s\.example/[A-Z0-9]{9,11}/[A-Za-z0-9]{24}`, "https://hooks.%s.example/T$U9/x$a23"},
}

// secretDetectors returns the first n detectors of secrets.
func secretDetectors(n int) []Detector {
	all := append([]Detector(nil), commonSecretDetectors...)
	for _, vendor := range vendors {
		for _, shape := range vendorShapes {
			all = append(all, Detector{
				Kind:    fmt.Sprintf(shape.Kind, vendor),
				Pattern: fmt.Sprintf(shape.Pattern, vendor),
				sample:  fmt.Sprintf(shape.sample, vendor),
			})
		}
	}
	return all[:n]
}
