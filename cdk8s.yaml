language: typescript
app: npx tsc && node build/main.js
output: dist
