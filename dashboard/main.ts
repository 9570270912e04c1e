document.body.append('podvigil');
