<?xml version="1.0" encoding="UTF-8"?>
<catalog>
  <book id="bk101" tag="classic">
    <author>Jane Austen</author>
    <title>Persuasion</title>
    <genre>Romance</genre>
    <price>7.95</price>
  </book>
  <book id="bk102" tag="classic">
    <author>Mary Shelley</author>
    <title>Frankenstein</title>
    <genre>Horror</genre>
    <price>6.50</price>
  </book>
  <book id="bk103" tag="essay">
    <author>Henry David Thoreau</author>
    <title>Walden</title>
    <genre></genre>
    <price>9.00</price>
  </book>
  <book id="bk104" tag="sea">
    <author>Herman Melville</author>
    <title><main>Moby-Dick</main><sub>The Whale</sub></title>
    <genre>Adventure</genre>
    <price>11.25</price>
  </book>
</catalog>
