language: typescript
app: npm run -s build && node build/main.js
output: dist
