package workload

import "strings"

// No filler may match a detector, as sent or with its escapes resolved. So
// every run of digits here is fenced by letters or punctuation, lest two of
// them join into a card number, and no "@" follows a line break, which JSON
// spells with a letter.

var words = strings.Fields(`
	the the the the of of and and to to a a in in that is it for on with as was be by this
	are from or have an not but we they which you can will if would there their when more
	about after before because between could should every other some than then these only
	also into over under again still never often however although without within already
	first last next new old large small early late same different possible clear simple
	team customer quarter meeting answer question change problem result reason example
	number system service request response version release budget schedule design risk
	task ask desk key token secret account address message document network process data
	think need want found shows seems looks works fails takes gives keeps means expects
	agreed decided moved finished started reviewed measured explained suggested noticed
	performance configuration deployment requirements implementation documentation
	long-running follow-up read-only third-party don't it's we're that's I`)

var nouns = strings.Fields(`
	ticket invoice order report record issue page build branch event alert backup
	contact note image table query job user session bucket policy metric folder`)

var verbs = strings.Fields(`
	load parse fetch store merge render check close open send apply retry flush resolve`)

var people = strings.Fields(`
	amara bjorn chen dmitri elena farid grace hiro ines jamal kavya liam mei noor olga pablo`)

var cjkWords = strings.Fields(`
	我们 需要 系统 数据 用户 问题 已经 可以 服务 请求 时间 会议 项目 结果 因为 所以 的 了 是 在
	检查 部署 配置 文档 客户 预算 性能 版本 发布 网络 安全 分析 报告 计划 完成 开始 修改 测试
	これは ため について します ました ください の を に が 確認 設定 変更 資料 担当 予定
	サーバー データ ファイル エラー テスト 그리고 서버 설정을 확인 했습니다 사용자 요청이 결과는`)

// phrases holds the templates that each kind of text is made of.
var phrases = map[Text][]string{
	Prose: {
		"The $w9, $w6. ", "We $w12. ", "It $w7, and $w8. ", "If $w5, $w9? ", "A $n $w14.\n\n",
		"This $w11. ", "Our $n $w8; $w6. ", "Then $w16. ", "You $w6: $w7.\n", "So $w10. ",
		"Please $v the $n $w7. ", "They $w13. ", "When $w6, the $n $w9.\n\n", "Each $n $w10. ",
		"On 202$d-0$d-1$d the $w8. ", "About $d2% of $w6 ($d3 in all). ", "See OPS-$d4 for $w5. ",
		"Ask @$p about \"$w3\" $w4. ", "It costs $d,$d3.$d2 a year, $w5. ", "Item $d: $w6\n- $w7\n",
		"Read https://wiki.example/$n/$d5?tab=$n for $w4. ", "The café’s $w5 — $w6. ",
	},
	Code: {
		"func $v_$n(ctx context.Context, id string) (*$n, error) {\n",
		"\tif err := $n.$v(ctx, $n); err != nil {\n\t\treturn nil, fmt.Errorf(\"$v $n %q: %w\", id, err)\n\t}\n",
		"\tfor i := 0; i < len($n); i++ {\n\t\ttotal += $n[i] * $d2\n\t}\n",
		"// $w11\n", "    # $w9\n", "}\n\n",
		"    @retry(times=$d, delay=0.$d2)\n    def $v_$n(self, $n_id: int) -> dict:\n",
		"        $n = self.$n_store.$v(key=\"$n-$d3\", timeout=$d2)\n        return {\"$n\": $n}\n",
		"import { $v, $v } from \"@acme/$n-client\";\n",
		"const $n = await api.$v(`/v$d/$n/$h8`, { limit: $d2, cursor });\n",
		"  \"@types/$n\": \"^$d.$d2.$d\",\n",
		"SELECT $n_id, count(*) FROM $n WHERE created_at > '202$d-0$d-1$d' GROUP BY $n_id;\n",
		"at 202$d-0$d-1$dT1$d:2$d:3$d.$d3Z INFO $n $v id=$f$h7-$f$h3-$f$h3-$f$h3-$f$h11 took=$d3ms\n",
		"commit $f$h39\n", "diff --git a/$n/$v.go b/$n/$v.go\n--- @@ -$d2,$d +$d2,$d @@ $w3\n",
		"re.compile(r\"^\\w+\\s*=\\s*(\\d+)\")  # C:\\work\\$n\n",
		"  File \"/app/$n/$v.py\", line $d3, in $v_$n\n", "listening on 10.$d2.$d2.$d2:8$d3 (pid $d5)\n",
	},
	CJK: {
		"$k9，$k7。", "$k14。", "$k6、$k8。\n", "「$k3」$k10？", "$k12。\n\n", "$k5：$k11！",
		"202$d年$d月1$d日$k8。", "$k4 API $k6（$d3）$k3。",
	},
	Base64: {"$b64"},
	NearMisses: {
		"id AKIA$U15 and ", "use ghp_$a35, ", "the sk-$a19 one ", "xoxb-$d9-x ", "AIza$a34; ",
		"-----BEGIN CERTIFICATE----- ", "-----BEGIN RSA PRIVATE NOTE----- ", "eyJ$a24.eyJ$a30 then ",
		"password = \"$a7\" ", "PASSWORD: $n ", "ref $d3-$d2-$d3, ", "no. $d3-$d2-$d5, ",
		"tel $d3-$d3-$d3, ", "lot $d4 $d4 $d4, ", "serial $d17; ", "$p.$p@localhost ", "$p@$n.x or ",
	},
}

// paddings fill the room that is too small for a phrase, where English words
// would be out of place.
var paddings = map[Text]string{CJK: "$k", Base64: "$b"}
