{%- set height = 930 + 64 * ((legend | length + 1) // 2) -%}
<svg xmlns="http://www.w3.org/2000/svg" width="600" height="{{ height * 600 // 1440 }}" viewBox="0 0 1440 {{ height }}" role="img">
<title>{{ title }}</title>
<rect width="1440" height="{{ height }}" fill="white"/>
{{ plot }}
{%- for entry in legend %}
<g transform="translate({{ 175 + 620 * (loop.index0 % 2) }} {{ 940 + 64 * (loop.index0 // 2) }})">
<path d="M0 0h66" stroke="{{ entry.colour }}" stroke-width="8"{% if entry.dashed %} stroke-dasharray="14 12"{% endif %}/>
<text x="86" y="14" font-family="sans-serif" font-size="40" fill="#1c2330">{{ entry.label }}</text>
</g>
{%- endfor %}
</svg>
