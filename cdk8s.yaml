# 'cdk8s synth' empties dist/ before the app runs. 'npm run synth' gives the same folder, and keeps the old one if the app fails.
language: typescript
app: npm run -s build && node build/main.js
