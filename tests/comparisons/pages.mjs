// Pages, and the faults that a comparison has to find in them. Each has `.price`, `.word`, `.box`, `.cta` and a footer.
const icon =
  '<svg width="18" height="18" viewBox="0 0 24 24" fill="none" stroke="currentColor" stroke-width="2"><circle cx="11" cy="11" r="7"/><path d="m21 21-5-5"/></svg>'
const page = (css, body) =>
  `<!doctype html><meta charset="utf-8"><style>*{box-sizing:border-box}html{height:600px;overflow:hidden}body{margin:0;height:600px;position:relative}footer{position:absolute;bottom:16px;left:32px}button,input{font:inherit}${css}</style>${body}`

export const PAGES = {
  pricing: page(
    `body{font:16px/24px 'Nimbus Sans';color:#1f2937;background:#fff}nav{display:flex;gap:24px;padding:16px 32px;border-bottom:1px solid #e5e7eb;align-items:center}h1{text-align:center;font-size:36px;margin:32px 0}main{display:flex;gap:24px;padding:0 32px}section{flex:1;padding:24px;border:1px solid #d1d5db;border-radius:12px;background:#f9fafb;box-shadow:0 4px 12px #0001}.big{font-size:32px;font-weight:700}button{width:100%;padding:10px;border:0;border-radius:8px;background:#2563eb;color:#fff}footer{font-size:12px;color:#9ca3af}`,
    `<nav><b>Acme</b><span>Products</span><span class=word>Pricing</span><span>Docs</span></nav><h1>Plans for every team</h1><main><section><h3>Starter</h3><p class=big>$19</p><ul><li>3 projects<li>Email support</ul><button>Choose</button></section><section class=box><h3>Team</h3><p class="big price">$39</p><ul><li>50 projects<li>Audit log</ul><button class=cta>Choose</button></section><section><h3>Company</h3><p class=big>$120</p><ul><li>No limits<li>Single sign-on</ul><button>Talk to us</button></section></main><footer>© 2027 Acme Ltd. Prices include tax.</footer>`,
  ),
  invoice: page(
    `body{font:13px/20px 'DejaVu Sans';color:#222;padding:32px;background:#fff}table{width:100%;border-collapse:collapse}td,th{padding:8px;border-bottom:1px solid #ddd;text-align:left}td:last-child,th:last-child{text-align:right}.box{margin:20px 0;padding:12px;width:420px;border:1px solid #e0c060;background:#fff8e1;border-radius:8px}.cta{padding:8px 16px;border:0;background:#15803d;color:#fff}footer{color:#888;font-size:11px}`,
    `<h2>Invoice 2027-0412</h2><table><tr><th>Item<th>Quantity<th>Amount<tr><td>Standing desk, oak<td>2<td>1,298.00<tr><td class=word>Monitor arm<td>4<td class=price>356.40<tr><td>Cable tray<td>10<td>189.90<tr><td>Delivery and assembly<td>1<td>75.00</table><div class=box>Please pay within 30 days, and quote the invoice number.</div><button class=cta>Pay now</button><footer>Registered in England, number 08812345</footer>`,
  ),
  dashboard: page(
    `body{font:14px/20px 'Nimbus Sans';color:#e2e8f0;background:#0f172a;padding:24px 32px}main{display:grid;grid-template-columns:repeat(3,1fr);gap:16px}section{background:#1e293b;border:1px solid #334155;border-radius:10px;padding:16px}small{color:#94a3b8;font-size:12px}pre{font:13px/20px 'DejaVu Sans Mono';color:#86efac}.cta{width:140px;padding:8px;border:0;border-radius:6px;background:#7c3aed;color:#fff}footer{color:#64748b}`,
    `<h2>${icon} Overview</h2><main><section><small>Revenue</small><div class=price>€8,630.15</div></section><section class=box><small>Orders</small><div>1,204</div></section><section><small class=word>Returns</small><div>2.4%</div></section></main><svg width=700 height=160><path d="M0 140 90 100 200 120 330 40 470 70 690 10" fill=none stroke="#38bdf8" stroke-width=2 /><text x=300 y=24 fill="#94a3b8" font-size=12>March</text></svg><pre>GET /orders 200 12ms\nPOST /refunds 201 48ms</pre><button class=cta>Export</button><footer>Updated 5 minutes ago</footer>`,
  ),
  article: page(
    `body{font:18px/28px P052;color:#292524;background:#fffbf5;padding:24px 120px}a{color:#b91c1c}.box{padding:12px 20px;border:1px solid #d6c7b0;border-radius:8px;background:#f3e9d8;font-style:italic}.cta{margin-top:16px;width:160px;padding:6px;border:0;background:#292524;color:#fff}footer{font-size:14px;color:#78716c}`,
    `<h1>The return of the hazel wood</h1><p>A wood that is cut every seven years lives longer than one left alone.<br>Its owners sell the poles for <span class=price>£36</span> a bundle, and <a href=#>keep the rest</a> for fences.<br>Birds and <span class=word>flowers</span> follow the light from one clearing to the next.</p><div class=box>We plant for people whom we shall never meet.</div><ol><li>Cut in winter<li>Fence out the deer</ol><button class=cta>Subscribe</button><footer>Printed on Fridays since 1921</footer>`,
  ),
  shop: page(
    `body{font:14px/22px 'Noto Sans CJK SC';color:#333;background:#f5f5f5}header{padding:28px 32px;color:#fff;background:linear-gradient(90deg,#f43f5e,#f59e0b);font-size:22px}main{display:flex;gap:16px;padding:24px 32px}section{width:220px;background:#fff;border:1px solid #ddd;border-radius:8px;padding:12px}i{display:block;height:120px;background:radial-gradient(circle,#fde68a,#0e7490)}b{color:#e11d48}.cta{width:120px;margin-left:32px;padding:6px;border:0;border-radius:16px;background:#e11d48;color:#fff}footer{font-size:12px;color:#999}`,
    `<header>春季新品，全场包邮 Spring sale</header><main><section><i></i><p class=word>无线降噪耳机</p><b class=price>¥369.00</b></section><section class=box><i></i><p>机械键盘 87 键</p><b>¥529.00</b></section></main><button class=cta>加入购物车</button><footer>七天无理由退货 · 客服 400-820-1234</footer>`,
  ),
  checkout: page(
    `body{font:15px/22px 'URW Gothic','Nimbus Sans';color:#111;background:#eef2f7;padding:40px 200px}.box{background:#fff;border:1px solid #cbd5e1;border-radius:14px;padding:24px}label{display:block;margin-bottom:12px}label:first-of-type span::after{content:' *';color:#c00}input{display:block;width:100%;height:38px;padding:8px;border:1px solid #94a3b8;border-radius:6px}.cta{width:100%;height:40px;border:0;border-radius:6px;background:#0d9488;color:#fff}footer{font-size:13px;color:#64748b}`,
    `<div class=box><h2>Checkout</h2><label><span>Email</span><input value="ada@example.com"></label><label><span class=word>Card number</span><input placeholder="1234 5678 9012 3456"></label><p>Total today: <span class=price>$63.50</span></p><button class=cta>Place order</button></div><footer>Payments are encrypted</footer>`,
  ),
  timetable: page(
    `body{font:16px/24px 'Nimbus Roman';color:#000;background:#fff;padding:24px 32px}table{width:600px;table-layout:fixed;border-spacing:0}td{padding:6px 10px}tr:nth-child(odd){background:#e8f0fe}.box{width:300px;margin:16px 0;padding:10px;border:1px solid #999;border-radius:8px;background:#f1f1f1}.cta{width:130px;height:34px;border:0;background:#1a73e8;color:#fff}footer{font-size:13px;color:#666}`,
    `<h2>Trains to Edinburgh</h2><table><tr><td>07:30<td>Direct<td>£58.20<tr><td>09:05<td class=word>Change at York<td class=price>£35.60<tr><td>11:48<td>Direct<td>£61.00</table><div class=box>Bicycles need a reservation.</div><button class=cta>Book a seat</button><footer>Times may change on public holidays</footer>`,
  ),
  settings: page(
    `body{font:12px/18px 'DejaVu Sans';color:#d4d4d4;background:#1e1e1e;padding:24px 32px}p{display:flex;justify-content:space-between;width:520px;padding:8px 0;margin:0;border-bottom:1px solid #3c3c3c}.box{width:520px;margin:16px 0;padding:14px;border:1px solid #555;border-radius:8px;background:#2d2d30}.cta{width:110px;height:28px;border:0;background:#0e639c;color:#fff}footer{color:#858585}`,
    `<h2>Billing</h2><p><span>Seats</span><span>14</span><p><span class=word>Last payment</span><span class=price>$936.00</span><p><span>Card</span><span>Visa 4242</span></p><div class=box>${icon} Unused seats are refunded at the end of the month.</div><button class=cta>Save</button><footer>Version 4.18.2</footer>`,
  ),
}

const style = (selector, css) => `document.querySelector('${selector}').style.cssText += ';${css}'`
const text = (selector, change) =>
  `{ const element = document.querySelector('${selector}'); element.textContent = element.textContent.${change} }`

/** Scripts that each make one fault. */
export const FAULTS = {
  'price, 3 to 7': text('.price', "replace('3', '7')"),
  'price, 3 to 8': text('.price', "replace('3', '8')"),
  'price, one more digit': text('.price', "replace('3', '31')"),
  'one letter': text('.word', "replace(/^(..)./, (_, start) => start + (start < '~' ? 'x' : '充'))"),
  'no footer': style('footer', 'display:none'),
  'text colour': style('.word', 'color:#3b82f6'),
  'paler text': style('.price', 'opacity:.55'),
  'bold text': style('.word', 'font-weight:700'),
  'larger text': style('footer', 'font-size:1.15em'),
  'button colour': style('.cta', 'filter:hue-rotate(20deg) brightness(1.2) invert(.06)'),
  'faint background': style('.box', 'box-shadow:inset 0 0 0 999px #80808018'),
  'no border': style('.box', 'border-color:transparent'),
  'square corners': style('.box', 'border-radius:0'),
  'box 2 px down': style('.box', 'position:relative;top:2px'),
  'button 4 px right': style('.cta', 'position:relative;left:4px'),
}
